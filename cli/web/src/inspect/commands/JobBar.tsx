import { Download, X } from 'lucide-react';
import { useEffect, useState } from 'react';
import { useSWRConfig } from 'swr';
import { Link } from 'wouter';
import { cancelJob, runApi } from '../../api/client';
import { useFeed } from '../../api/feed';
import type { Job, JobKind } from '../../api/types';
import { comparisonPath, runPath } from '../../app/paths';
import { VERDICTS } from '../../compare/verdicts';
import { Button, IconButton } from '../../ui/Button';
import { useAttempt } from '../../ui/useAttempt';

const DISMISSED_KEY = 'dismissed-job:';
const WORDS: Record<JobKind, { noun: string; doing: string; done: string }> = {
  replay: { noun: 'Replay', doing: 'Replaying', done: 'Replayed' },
  check: { noun: 'Check', doing: 'Checking', done: 'Checked' },
  accept: { noun: 'Accepting', doing: 'Accepting', done: 'This check is now the baseline.' },
  export: { noun: 'Export', doing: 'Exporting', done: 'The export is ready.' },
};

const isUnderWay = ({ state }: Job) => state === 'queued' || state === 'running';

/** A run's jobs that are under way, and how its latest one ended. `only` leaves out the other kinds. */
export function JobBar({ runId, only }: { runId: string; only?: JobKind }) {
  const jobs = useFeed((feed) => feed.jobs).filter((job) => job.runId === runId && (!only || job.kind === only));
  const { mutate } = useSWRConfig();
  const results = jobs.filter((job) => job.resultId).length;
  // A result is one more run to compare with.
  useEffect(() => void (results && mutate(runApi(runId))), [results, runId, mutate]);
  return jobs.map((job) =>
    isUnderWay(job) ? <Progress key={job.id} job={job} /> : job === jobs.at(-1) && <Outcome key={job.id} job={job} />,
  );
}

function Progress({ job: { id, kind, state, done, total } }: { job: Job }) {
  const { attempt, isBusy, problem } = useAttempt();
  return (
    <div className="job active row" role="status">
      <span className="spinner" />
      <strong>{state === 'queued' ? `${WORDS[kind].noun} waits its turn` : WORDS[kind].doing}</strong>
      <progress aria-label="Steps done" max={total} value={done || undefined} />
      <span className="grow faint numeric">{problem ?? (done > 0 && `${done} of ${total} steps`)}</span>
      <Button disabled={isBusy} onClick={() => attempt(() => cancelJob(id))}>
        Cancel
      </Button>
    </div>
  );
}

function Outcome({ job: { id, kind, runId, state, verdict, error, resultId, downloadUrl } }: { job: Job }) {
  const [isDismissed, setDismissed] = useState(() => sessionStorage.getItem(DISMISSED_KEY + id) !== null);
  if (isDismissed || state === 'cancelled') return null;
  function dismiss() {
    sessionStorage.setItem(DISMISSED_KEY + id, '');
    setDismissed(true);
  }
  const { noun, done } = WORDS[kind];
  return (
    <div className={`job row ${verdict ?? (error ? 'bad' : 'good')}`} role="status">
      <strong className="toned">{verdict ? `${noun}: ${verdict}` : error ? `${noun} failed` : done}</strong>
      <span className="grow prose sentence">{error ?? (verdict && VERDICTS[verdict])}</span>
      {resultId && (
        <Link className="button" href={kind === 'accept' ? runPath(resultId) : comparisonPath(runId, resultId)}>
          {kind === 'accept' ? 'Open it' : 'See the comparison'}
        </Link>
      )}
      {downloadUrl && (
        <a className="button" href={downloadUrl} download>
          <Download aria-hidden /> Download
        </a>
      )}
      <IconButton icon={X} label="Dismiss" onClick={dismiss} />
    </div>
  );
}
