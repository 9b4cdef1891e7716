import { ArrowUp, Square } from 'lucide-react';
import { type KeyboardEvent, useRef, useState } from 'react';
import { sendMessage, stopAgent } from '../../api/client';
import { useInfo } from '../../api/info';
import type { Session } from '../../api/types';
import { Button, IconButton } from '../../ui/Button';
import { whole } from '../../ui/format';
import { Problem } from '../../ui/Placeholder';
import { useAttempt } from '../../ui/useAttempt';
import { useShortcuts } from '../../ui/useShortcuts';

/** By session, so that a look at another tab loses nothing. */
const drafts = new Map<string, string>();

export function Composer({ session: { id, state }, model }: { session: Session; model: string }) {
  const { messageChars } = useInfo().limits;
  const [draft, setDraft] = useState(drafts.get(id) ?? '');
  const { attempt, isBusy, problem } = useAttempt();
  const box = useRef<HTMLTextAreaElement>(null);
  useShortcuts({ '/': () => box.current?.focus() });
  const isAgentActing = state === 'running' || state === 'stopping';
  const length = Array.from(draft.trim()).length;
  const canSend = !isAgentActing && !isBusy && length > 0 && length <= messageChars;

  function edit(text: string) {
    drafts.set(id, text);
    setDraft(text);
  }

  function send() {
    if (canSend) attempt(() => sendMessage(id, draft).then(() => box.current?.value === draft && edit('')));
  }

  function onKeyDown(event: KeyboardEvent<HTMLElement>) {
    if (event.key === 'Escape') event.currentTarget.blur();
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send();
  }

  return (
    <>
      <Problem>
        {length > messageChars ? `This task has ${whole(length)} characters. Shorten it to ${whole(messageChars)}.` : problem}
      </Problem>
      <div className="composer">
        <textarea
          ref={box}
          aria-label="Task"
          placeholder="Give the agent a task"
          rows={2}
          autoFocus={state === 'pending'}
          value={draft}
          onChange={(event) => edit(event.target.value)}
          onKeyDown={onKeyDown}
        />
        <div className="row">
          <span className="grow clip faint">{model}</span>
          {isAgentActing ? (
            <Button icon={Square} disabled={state === 'stopping'} onClick={() => attempt(() => stopAgent(id))}>
              Stop
            </Button>
          ) : (
            <IconButton icon={ArrowUp} look="primary" label="Send" shortcut="Enter" disabled={!canSend} onClick={send} />
          )}
        </div>
      </div>
    </>
  );
}
