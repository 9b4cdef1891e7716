import { X } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { archiveSession } from '../api/client';
import type { Session } from '../api/types';
import { sessionPath } from '../app/paths';
import { IconButton } from '../ui/Button';
import { FormDialog } from '../ui/Dialog';
import { STATES } from './vocabulary';

export function SessionTab({ session, isCurrent }: { session: Session; isCurrent: boolean }) {
  const [isClosing, setClosing] = useState(false);
  const state = session.approval ? { label: 'Needs your answer', tone: 'warning', isBusy: true } : STATES[session.state];
  return (
    <li className="session-tab">
      <Link href={sessionPath(session.id)} aria-current={isCurrent ? 'page' : undefined} title={session.title}>
        <span className={`dot ${state.tone} ${state.isBusy ? 'busy' : ''}`} />
        <span className="clip">{session.title}</span>
        <small className="clip faint">{session.parent ? `Fork · ${state.label}` : state.label}</small>
      </Link>
      {!session.archived && <IconButton icon={X} label={`Close ${session.title}`} onClick={() => setClosing(true)} />}
      {isClosing && (
        <FormDialog
          title="Close this sandbox?"
          verb="Close and archive"
          onClose={() => setClosing(false)}
          onSubmit={() => archiveSession(session.id)}
        >
          <p>
            {session.state === 'running' ? 'The agent stops and the sandbox ends.' : 'The sandbox ends.'} Its chat and last screen
            go to the archive, and its run can be replayed, checked and forked.
          </p>
        </FormDialog>
      )}
    </li>
  );
}
