import type { ReactNode } from 'react';
import { RELEASE_KEY } from './keys';

interface Props {
  isLive: boolean;
  mayAct: boolean;
  hasKeys: boolean;
  isBusy?: boolean;
  refusal?: string;
  children: ReactNode;
}

/** The row under a live screen, which says who has control. */
export function ScreenStatus({ isLive, mayAct, hasKeys, isBusy, refusal, children }: Props) {
  function status() {
    if (!isLive) return { tone: 'warning', text: 'Connecting to the screen…' };
    if (!mayAct) return { tone: 'active', text: 'The agent has control. Stop it to take over.' };
    if (refusal) return { tone: 'bad', text: refusal };
    if (hasKeys) return { tone: 'good', text: `Your keys go to the sandbox. ${RELEASE_KEY} takes them back.` };
    return { tone: 'good', text: 'You have control. What you do is recorded.' };
  }
  const { tone, text } = status();
  return (
    <div className="screen-status row">
      <span className={`dot ${tone} ${!mayAct || !isLive || isBusy ? 'busy' : ''}`} />
      <span className={`grow sentence ${tone === 'bad' ? 'bad toned' : ''}`} role="status">
        {text}
      </span>
      {children}
    </div>
  );
}
