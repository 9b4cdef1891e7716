import { Columns2, Download, GitBranch, RadioTower, RotateCcw, ScanSearch } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'wouter';
import { startJob } from '../api/client';
import { useFeed } from '../api/feed';
import type { ExportFormat, RunDetail } from '../api/types';
import { comparisonPath, RUNS, runPath, sessionPath } from '../app/paths';
import { RunBadges } from '../runs/RunBadges';
import { Button } from '../ui/Button';
import { count, date, dollars, duration, shortId } from '../ui/format';
import { Menu, type MenuItem } from '../ui/Menu';
import { Problem } from '../ui/Placeholder';
import { useAttempt } from '../ui/useAttempt';
import { useShortcuts } from '../ui/useShortcuts';
import { CheckDialog } from './commands/CheckDialog';
import { ForkDialog } from './commands/ForkDialog';
import { RenameButton } from './commands/RenameButton';

const LISTED_CHILDREN = 6;
const EXPORTS: Record<ExportFormat, [label: string, detail: string]> = {
  playwright: ['Playwright test', 'Role-based locators and assertions'],
  gif: ['GIF', 'Each frame, for a bug report'],
  har: ['HAR', 'The network traffic'],
  log: ['reenact log', 'For someone else to inspect or replay'],
  atif: ['ATIF', 'A trajectory, for evaluation tools'],
  jsonl: ['JSONL', 'One object a step'],
};

/** `step` is the one to fork from. */
export function RunHeader({ detail, step }: { detail: RunDetail; step: number }) {
  const { run, can, children, spending, durationMs } = detail;
  const { id, parent } = run;
  const [, navigate] = useLocation();
  const [dialog, setDialog] = useState<'check' | { forkAt: number }>();
  const { attempt, isBusy, problem } = useAttempt();
  const isOpen = useFeed((feed) => feed.sessions.some((session) => session.id === id && !session.archived));
  const canFork = can.fork && step >= 0;
  const fork = () => canFork && setDialog({ forkAt: step });
  const close = () => setDialog(undefined);
  useShortcuts({ f: fork });

  const comparison = (label: string, path: string, detail?: string): MenuItem => ({
    id: path,
    label,
    detail,
    choose: () => navigate(path),
  });
  const comparisons = [
    ...(parent ? [comparison('With its parent', comparisonPath(parent, id), shortId(parent))] : []),
    ...children
      .slice(0, LISTED_CHILDREN)
      .map((child) => comparison(`With ${child.kind} ${shortId(child.id)}`, comparisonPath(id, child.id), date(child.startedAt))),
    comparison('With another run…', `${RUNS}?compare=${id}`),
  ];
  const exports = (Object.keys(EXPORTS) as ExportFormat[]).map((format): MenuItem => {
    const [label, detail] = EXPORTS[format];
    return { id: format, label, detail, choose: () => attempt(() => startJob(id, { kind: 'export', format })) };
  });
  const facts = [
    count(run.steps, 'step'),
    duration(durationMs),
    run.model,
    spending.costUsd && dollars(spending.costUsd),
    date(run.startedAt),
  ];
  const hint = (does: string) => (isOpen ? 'Close its sandbox first' : does);

  return (
    <>
      <header className="run-header row">
        <div className="grow">
          <div className="row">
            <h1 className="clip">{run.name}</h1>
            <RunBadges run={run} />
            <RenameButton run={run} />
          </div>
          <p className="clip faint">
            {facts.filter(Boolean).join(' · ')}
            {parent && (
              <>
                {' '}
                · from <Link href={runPath(parent)}>{shortId(parent)}</Link>
              </>
            )}
          </p>
        </div>
        {isOpen && (
          <Link className="button" href={sessionPath(id)}>
            <RadioTower aria-hidden /> Live
          </Link>
        )}
        <Button
          icon={RotateCcw}
          look="primary"
          title={hint('Do it all again from the log, offline')}
          disabled={!can.replay || isBusy}
          onClick={() => attempt(() => startJob(id, { kind: 'replay' }))}
        >
          Replay
        </Button>
        <Button
          icon={ScanSearch}
          title={hint('Repeat it on the live site')}
          disabled={!can.check}
          onClick={() => setDialog('check')}
        >
          Check
        </Button>
        <Button icon={GitBranch} title="Go on from this step in a new sandbox (F)" disabled={!canFork} onClick={fork}>
          Fork from here
        </Button>
        <Menu icon={Columns2} items={comparisons}>
          Compare
        </Menu>
        <Menu icon={Download} items={exports}>
          Export
        </Menu>
      </header>
      <Problem>{problem ?? (detail.error && `This run failed: ${detail.error}`)}</Problem>
      {dialog === 'check' && <CheckDialog runId={id} onClose={close} />}
      {typeof dialog === 'object' && <ForkDialog detail={detail} step={dialog.forkAt} onClose={close} />}
    </>
  );
}
