import './app.css';
import { Compass } from 'lucide-react';
import { useEffect } from 'react';
import { useSWRConfig } from 'swr';
import useSWRImmutable from 'swr/immutable';
import { Link, Route, Switch } from 'wouter';
import { follow } from '../api/feed';
import { InfoContext } from '../api/info';
import type { Info } from '../api/types';
import { ComparePage } from '../compare/ComparePage';
import { RunPage } from '../inspect/RunPage';
import { ArchivePage } from '../live/ArchivePage';
import { LiveLayout } from '../live/LiveLayout';
import { NewSandboxPage } from '../live/NewSandboxPage';
import { SessionPage } from '../live/SessionPage';
import { RunsPage } from '../runs/RunsPage';
import { Empty, Loaded } from '../ui/Placeholder';
import { ARCHIVE, NEW_SANDBOX, RUNS } from './paths';
import { TopBar } from './TopBar';

const INFO = '/api/info';

export function App() {
  // This reply sets the visitor's cookie, so it comes before every other request.
  const info = useSWRImmutable<Info>(INFO);
  return (
    <Loaded what="reenact" from={info}>
      {(info) => (
        <InfoContext value={info}>
          <Pages />
        </InfoContext>
      )}
    </Loaded>
  );
}

function Pages() {
  const { mutate } = useSWRConfig();
  // A restarted server may have other keys, and has another token.
  useEffect(() => follow(() => void mutate(INFO)), [mutate]);
  return (
    <div className="app">
      <TopBar />
      <main>
        <Switch>
          <Route path={NEW_SANDBOX}>
            <LiveLayout>
              <NewSandboxPage />
            </LiveLayout>
          </Route>
          <Route path={ARCHIVE}>
            <LiveLayout>
              <ArchivePage />
            </LiveLayout>
          </Route>
          <Route path="/sessions/:id">
            {({ id }) => (
              <LiveLayout current={id}>
                <SessionPage key={id} id={id} />
              </LiveLayout>
            )}
          </Route>
          <Route path={RUNS} component={RunsPage} />
          <Route<{ left: string; right: string; step?: string }> path="/runs/:left/compare/:right/:steps?/:step?">
            {({ left, right, step }) => <ComparePage key={`${left}/${right}`} left={left} right={right} step={step} />}
          </Route>
          <Route<{ id: string; step?: string }> path="/runs/:id/:steps?/:step?">
            {({ id, step }) => <RunPage key={id} id={id} step={step} />}
          </Route>
          <Route>
            <Empty
              icon={Compass}
              title="There is no such page"
              action={
                <Link className="button" href={RUNS}>
                  See all runs
                </Link>
              }
            />
          </Route>
        </Switch>
      </main>
    </div>
  );
}
