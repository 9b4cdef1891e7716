import { useEffect, useState } from 'react';

const PATIENCE_MS = 200;

/** Whether a wait has lasted long enough to be shown. A delayed CSS transition would do, but repaints at every step. */
export function useOverdue(isWaiting: boolean) {
  const [isOverdue, setOverdue] = useState(false);
  useEffect(() => {
    if (!isWaiting) return setOverdue(false);
    const timer = setTimeout(() => setOverdue(true), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [isWaiting]);
  return isWaiting && isOverdue;
}
