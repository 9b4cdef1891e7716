import './live.css';
import { Archive, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useFeed } from '../api/feed';
import { ARCHIVE, NEW_SANDBOX } from '../app/paths';
import { Waiting } from '../ui/Placeholder';
import { SessionTab } from './SessionTab';

/** The tabs, above one of the live pages. An archived session has a tab only while it is the `current` one. */
export function LiveLayout({ current, children }: { current?: string; children: ReactNode }) {
  const [location] = useLocation();
  const sessions = useFeed((feed) => feed.sessions);
  const isKnown = useFeed((feed) => feed.connection !== 'opening');
  const archived = sessions.filter((session) => session.archived).length;
  const currentIf = (path: string) => (location === path ? 'page' : undefined);
  return (
    <>
      <nav className="session-tabs" aria-label="Sandboxes">
        <ul>
          {sessions.map(
            (session) =>
              (!session.archived || session.id === current) && (
                <SessionTab key={session.id} session={session} isCurrent={session.id === current} />
              ),
          )}
        </ul>
        <Link className="strip-link" href={NEW_SANDBOX} aria-current={currentIf(NEW_SANDBOX)} title="New sandbox (N)">
          <Plus aria-hidden /> New sandbox
        </Link>
        <span className="grow" />
        <Link className="strip-link" href={ARCHIVE} aria-current={currentIf(ARCHIVE)}>
          <Archive aria-hidden /> Archive {archived > 0 && <span className="badge">{archived}</span>}
        </Link>
      </nav>
      {isKnown ? children : <Waiting>Loading your sandboxes…</Waiting>}
    </>
  );
}
