import { useEffect, useEffectEvent, useState } from 'react';
import { useLocation } from 'wouter';
import { stepPath } from '../app/paths';
import { clamp } from '../ui/clamp';
import { useShortcuts } from '../ui/useShortcuts';

/** Browsers refuse to change the address as often as a held key repeats. */
const ADDRESS_DELAY_MS = 150;
const LEAP = 10;

export interface Cursor {
  at: number;
  last: number;
  moveTo: (step: number) => void;
}

/** The step that is shown. It follows the keys and the address, whose `step` it is given, and the address follows it. */
export function useCursor(base: string, step: string | undefined, last: number, initial = 0): Cursor {
  const [, navigate] = useLocation();
  /** A move that the address does not show yet. */
  const [moved, setMoved] = useState<number>();
  const at = clamp(moved ?? (step && /^\d+$/.test(step) ? Number(step) : initial), last);
  const moveTo = (step: number) => setMoved(clamp(step, last));

  const updateAddress = useEffectEvent(() => {
    navigate(stepPath(base, at), { replace: true });
    setMoved(undefined);
  });
  useEffect(() => {
    if (moved === undefined) return;
    const timer = setTimeout(() => updateAddress(), ADDRESS_DELAY_MS);
    return () => clearTimeout(timer);
  }, [moved]);

  const by = (steps: number) => () => setMoved((moved) => clamp((moved ?? at) + steps, last));
  useShortcuts({
    ArrowLeft: by(-1),
    ArrowUp: by(-1),
    ArrowRight: by(1),
    ArrowDown: by(1),
    PageUp: by(-LEAP),
    PageDown: by(LEAP),
    Home: () => moveTo(0),
    End: () => moveTo(last),
  });
  return { at, last, moveTo };
}

/** The items most likely to be shown next. */
export const neighbours = <Item>(items: Item[], at: number) => [1, -1, 2, -2, 3].flatMap((offset) => items[at + offset] ?? []);
