import { useEffect, useState } from 'react';

/** The value as of the last time that it stood still for `ms`. */
export function useSettled<Value>(value: Value, ms: number) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}
