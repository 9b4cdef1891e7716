import { useState } from 'react';

/** Follows something that the person asked for: whether it is under way, and why it failed. */
export function useAttempt() {
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState<string>();
  function attempt(work: () => Promise<unknown>) {
    setBusy(true);
    setProblem(undefined);
    void work()
      .catch((error: Error) => setProblem(error.message))
      .finally(() => setBusy(false));
  }
  return { attempt, isBusy, problem };
}
