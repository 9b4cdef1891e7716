import { SearchX } from 'lucide-react';
import { useState } from 'react';
import { Link, Redirect } from 'wouter';
import { useFeed } from '../api/feed';
import { ARCHIVE, NEW_SANDBOX } from '../app/paths';
import { Empty } from '../ui/Placeholder';
import { useTitle } from '../ui/useTitle';
import { Chat } from './chat/Chat';
import { ScreenPanel } from './screen/ScreenPanel';

export function SessionPage({ id }: { id: string }) {
  const session = useFeed((feed) => feed.sessions.find((session) => session.id === id));
  const [didExist] = useState(Boolean(session));
  useTitle(session?.title ?? 'No such sandbox');
  if (!session && didExist) return <Redirect to={ARCHIVE} replace />;
  if (!session) {
    return (
      <Empty
        icon={SearchX}
        title="There is no such sandbox"
        action={
          <Link className="button" href={NEW_SANDBOX}>
            Start one
          </Link>
        }
      >
        It was deleted, or it was started in another browser.
      </Empty>
    );
  }
  return (
    <div className="session">
      <h1 className="spoken">{session.title}</h1>
      <Chat session={session} />
      <ScreenPanel session={session} />
    </div>
  );
}
