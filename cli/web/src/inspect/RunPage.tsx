import './inspect.css';
import { Bug, CircleX, TriangleAlert } from 'lucide-react';
import { useMemo } from 'react';
import useSWR from 'swr';
import { runApi } from '../api/client';
import type { RunDetail } from '../api/types';
import { runPath } from '../app/paths';
import { StepList } from '../timeline/StepPicker';
import { useCursor } from '../timeline/useCursor';
import { count, duration } from '../ui/format';
import { Loaded } from '../ui/Placeholder';
import { useTitle } from '../ui/useTitle';
import { JobBar } from './commands/JobBar';
import { type Moment, momentsOf } from './moments';
import { Panes } from './panes/Panes';
import { RunHeader } from './RunHeader';
import { Viewer } from './Viewer';

const FOLLOW_MS = 2000;
const refreshInterval = (detail?: RunDetail) => (detail?.run.status === 'running' ? FOLLOW_MS : 0);

export function RunPage({ id, step }: { id: string; step?: string }) {
  const run = useSWR<RunDetail, Error>(runApi(id), { refreshInterval });
  useTitle(run.data?.run.name ?? 'Run');
  return (
    <Loaded what="this run" from={run}>
      {(detail) => <Run detail={detail} step={step} />}
    </Loaded>
  );
}

function Run({ detail, step }: { detail: RunDetail; step?: string }) {
  const moments = useMemo(() => momentsOf(detail), [detail]);
  const cursor = useCursor(runPath(detail.run.id), step, moments.length - 1);
  return (
    <>
      <RunHeader detail={detail} step={Math.min(cursor.at, detail.steps.length - 1)} />
      <JobBar runId={detail.run.id} />
      <div className="workbench">
        <Viewer detail={detail} moments={moments} cursor={cursor} />
        <aside className="side" aria-label="Steps and their details">
          <StepList steps={moments} cursor={cursor} extra={signsOf} />
          <Panes detail={detail} cursor={cursor} />
        </aside>
      </div>
    </>
  );
}

function signsOf({ step, warnings }: Moment) {
  return (
    <>
      {step?.failure && <CircleX className="bad toned" role="img" aria-label="failed" />}
      {step && step.errors > 0 && <Bug className="warning toned" role="img" aria-label={count(step.errors, 'error')} />}
      {warnings > 0 && <TriangleAlert className="warning toned" role="img" aria-label={count(warnings, 'warning')} />}
      {step && <span className="faint numeric">{duration(step.durationMs)}</span>}
    </>
  );
}
