import { useEffect, useEffectEvent, useState } from 'react';
import type { Cursor } from '../timeline/useCursor';
import { useShortcuts } from '../ui/useShortcuts';

const STEP_MS = 1000;
const SPEEDS = [1, 2, 4, 8];

export function usePlayback({ at, last, moveTo }: Cursor) {
  const [isPlaying, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(1);
  const advance = useEffectEvent(() => {
    moveTo(at + 1);
    if (at + 1 >= last) setPlaying(false);
  });
  useEffect(() => {
    if (!isPlaying) return;
    const timer = setInterval(() => advance(), STEP_MS / speed);
    return () => clearInterval(timer);
  }, [isPlaying, speed]);

  function toggle() {
    if (!isPlaying && at === last) moveTo(0);
    setPlaying(!isPlaying);
  }
  useShortcuts({ ' ': toggle });
  return { isPlaying, toggle, speed, changeSpeed: () => setSpeed(SPEEDS[SPEEDS.indexOf(speed) + 1] ?? 1) };
}
