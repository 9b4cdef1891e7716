import { useEffect, useEffectEvent } from 'react';

/** Where these have the focus, a key means something else. */
const OWNS_KEYS = 'input:not([type=range]), textarea, select, dialog, [role=application]';

/** Binds keys, named as `KeyboardEvent.key` names them, on the whole page. app/Shortcuts.tsx lists them for people. */
export function useShortcuts(bindings: Record<string, () => void>) {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target as Element;
    const action = bindings[event.key];
    if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || target.closest(OWNS_KEYS)) return;
    if ([' ', 'Enter'].includes(event.key) && target.closest('button, summary, a')) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
