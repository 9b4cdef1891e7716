import { Keyboard } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'wouter';
import { useFeed } from '../api/feed';
import { useInfo } from '../api/info';
import { IconButton } from '../ui/Button';
import { useShortcuts } from '../ui/useShortcuts';
import { NEW_SANDBOX, RUNS, sessionPath } from './paths';
import { Shortcuts } from './Shortcuts';
import { ThemeButton } from './ThemeButton';

export function TopBar() {
  const { operator } = useInfo();
  const [location, navigate] = useLocation();
  const [showsKeys, setShowsKeys] = useState(false);
  const isLost = useFeed((feed) => feed.connection === 'lost');
  const open = useFeed((feed) => feed.sessions).filter((session) => !session.archived);
  const newest = open.at(-1);
  const live = newest ? sessionPath(newest.id) : NEW_SANDBOX;
  const isInRuns = location.startsWith(RUNS);
  useShortcuts({
    '?': () => setShowsKeys(true),
    l: () => navigate(live),
    r: () => navigate(RUNS),
    n: () => navigate(NEW_SANDBOX),
  });

  return (
    <header className="top-bar row">
      <img src="/icon.svg" alt="" width={22} height={22} />
      <strong>reenact</strong>
      <nav className="row grow" aria-label="Sections">
        <Link href={live} aria-current={isInRuns ? undefined : 'page'}>
          Live {newest && <span className="badge active">{open.length}</span>}
        </Link>
        <Link href={RUNS} aria-current={isInRuns ? 'page' : undefined}>
          Runs
        </Link>
      </nav>
      <span role="status">{isLost && <span className="badge warning">The server does not answer. Reconnecting…</span>}</span>
      {operator && (
        <span className="badge" title="You also see the runs that were made on the command line">
          Operator
        </span>
      )}
      <IconButton icon={Keyboard} label="Keyboard shortcuts" shortcut="?" onClick={() => setShowsKeys(true)} />
      <ThemeButton />
      {showsKeys && <Shortcuts onClose={() => setShowsKeys(false)} />}
    </header>
  );
}
