import { Archive } from 'lucide-react';
import { Link } from 'wouter';
import { useFeed } from '../api/feed';
import { sessionPath } from '../app/paths';
import { count, date } from '../ui/format';
import { Empty } from '../ui/Placeholder';
import { useTitle } from '../ui/useTitle';
import { VirtualList } from '../ui/VirtualList';
import { DeleteButton } from './DeleteButton';
import { KINDS } from './vocabulary';

export function ArchivePage() {
  const archived = useFeed((feed) => feed.sessions)
    .filter((session) => session.archived)
    .reverse();
  useTitle('Archive');
  if (!archived.length) {
    return (
      <Empty icon={Archive} title="The archive is empty">
        When you close a sandbox, its chat and last screen are kept here.
      </Empty>
    );
  }
  return (
    <div className="page">
      <h1>Archive</h1>
      <VirtualList className="card" role="list" aria-label="Archived sandboxes" items={archived} itemSize={76}>
        {(session) => (
          <div key={session.id} className="run-row row" role="listitem">
            <Link className="row grow" href={sessionPath(session.id)}>
              <span className="preview">{session.screenshotUrl && <img src={session.screenshotUrl} alt="" />}</span>
              <span className="grow">
                <span className="row">
                  <strong className="clip">{session.title}</strong>
                  {session.parent && <span className="badge">fork</span>}
                  {session.state === 'error' && <span className="badge bad">error</span>}
                </span>
                <span className="faint">
                  {KINDS[session.kind].label} · {session.agent?.model ?? 'by hand'} · {count(session.steps, 'step')}
                </span>
              </span>
              <span className="faint numeric">{date(session.createdAt)}</span>
            </Link>
            <DeleteButton session={session} />
          </div>
        )}
      </VirtualList>
    </div>
  );
}
