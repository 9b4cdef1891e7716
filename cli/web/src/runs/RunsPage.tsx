import './runs.css';
import { Film, Search, SearchX } from 'lucide-react';
import { type UIEvent, useRef, useState } from 'react';
import useSWRInfinite from 'swr/infinite';
import { Link, useSearchParams } from 'wouter';
import { runApi } from '../api/client';
import { useInfo } from '../api/info';
import type { RunList, RunRow } from '../api/types';
import { comparisonPath, NEW_SANDBOX, runPath } from '../app/paths';
import { count, date, shortId } from '../ui/format';
import { Empty, Loaded } from '../ui/Placeholder';
import { rove } from '../ui/roving';
import { useSettled } from '../ui/useSettled';
import { useShortcuts } from '../ui/useShortcuts';
import { useTitle } from '../ui/useTitle';
import { VirtualList } from '../ui/VirtualList';
import { RunBadges } from './RunBadges';

const PAGE = 100;
const SEARCH_DELAY_MS = 150;

/** With `?compare=ID`, choosing a run compares it with that one. */
export function RunsPage() {
  const [params, setParams] = useSearchParams();
  const [query, setQuery] = useState(params.get('q') ?? '');
  const compared = params.get('compare');
  const q = useSettled(query.trim(), SEARCH_DELAY_MS);
  const pages = useSWRInfinite<RunList, Error>(
    (page) => `/api/runs?${new URLSearchParams({ q, offset: `${page * PAGE}`, limit: `${PAGE}` })}`,
    {
      keepPreviousData: true,
      revalidateOnMount: true,
      revalidateOnFocus: true,
      revalidateAll: true,
    },
  );
  const runs = pages.data?.flatMap((page) => page.runs) ?? [];
  const total = pages.data?.[0]?.total ?? 0;
  const search = useRef<HTMLInputElement>(null);
  useShortcuts({ '/': () => search.current?.focus() });
  useTitle('Runs');

  function find(text: string) {
    setQuery(text);
    setParams({ ...(compared && { compare: compared }), ...(text && { q: text }) }, { replace: true });
  }

  function loadMore({ currentTarget: list }: UIEvent) {
    const isNearEnd = list.scrollTop + 2 * list.clientHeight > list.scrollHeight;
    if (isNearEnd && runs.length < total && !pages.isValidating) void pages.setSize(pages.size + 1);
  }

  return (
    <div className="page">
      <header className="row">
        <h1>{compared ? `Compare ${shortId(compared)} with…` : 'Runs'}</h1>
        <span className="grow faint" role="status">
          {total > 0 && count(total, 'run')}
        </span>
        <label className="search">
          <Search aria-hidden />
          <input
            ref={search}
            className="input"
            type="search"
            aria-label="Search runs"
            placeholder="Search names, tasks and page text"
            value={query}
            onChange={(event) => find(event.target.value)}
          />
          {!query && <kbd aria-hidden>/</kbd>}
        </label>
      </header>
      <Loaded what="the runs" from={pages}>
        {() =>
          runs.length ? (
            <VirtualList
              className="card"
              role="navigation"
              aria-label="Runs"
              items={runs}
              itemSize={76}
              onScroll={loadMore}
              onKeyDown={(event) => rove(event, 'a')}
            >
              {(run) => <Row key={run.id} run={run} href={compared ? comparisonPath(compared, run.id) : runPath(run.id)} />}
            </VirtualList>
          ) : (
            <NoRuns query={q} />
          )
        }
      </Loaded>
    </div>
  );
}

function Row({ run, href }: { run: RunRow; href: string }) {
  return (
    <Link className="run-row row" href={href}>
      <span className="preview">
        {run.steps > 0 && <img src={`${runApi(run.id)}/cover`} alt="" onError={(event) => (event.currentTarget.hidden = true)} />}
      </span>
      <span className="grow">
        <span className="row">
          <strong className="clip">{run.name}</strong>
          <RunBadges run={run} />
        </span>
        <span className="faint">{[count(run.steps, 'step'), run.model].filter(Boolean).join(' · ')}</span>
      </span>
      <code className="faint">{shortId(run.id)}</code>
      <span className="faint numeric">{date(run.startedAt)}</span>
    </Link>
  );
}

function NoRuns({ query }: { query: string }) {
  const { operator } = useInfo();
  if (query) {
    return (
      <Empty icon={SearchX} title="No run matches">
        Nothing has “{query}” in its name, id, tasks or page text.
      </Empty>
    );
  }
  return (
    <Empty
      icon={Film}
      title="No runs yet"
      action={
        <Link className="button primary" href={NEW_SANDBOX}>
          Start a sandbox
        </Link>
      }
    >
      Every sandbox leaves a run.{' '}
      {operator ? (
        <>
          So does <code>reenact record</code>.
        </>
      ) : (
        'To see runs from the command line, open the link that the server printed when it started.'
      )}
    </Empty>
  );
}
