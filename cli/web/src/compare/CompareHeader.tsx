import { Check, ChevronsRight } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import { startJob } from '../api/client';
import { useFeed } from '../api/feed';
import type { Comparison } from '../api/types';
import { runPath } from '../app/paths';
import { Button } from '../ui/Button';
import { FormDialog } from '../ui/Dialog';
import { count } from '../ui/format';
import { useShortcuts } from '../ui/useShortcuts';
import { sideNames } from './sides';
import { VERDICTS } from './verdicts';

interface Props {
  comparison: Comparison;
  /** How many steps changed or failed. */
  differing: number;
  onNextDifference: () => void;
}

export function CompareHeader({ comparison, differing, onNextDifference }: Props) {
  const { left, right, verdict, partedAt, acceptable } = comparison;
  const [isAccepting, setAccepting] = useState(false);
  const isAccepted = useFeed((feed) =>
    feed.jobs.some((job) => job.kind === 'accept' && job.runId === right.id && job.state === 'done'),
  );
  useShortcuts({ d: () => differing && onNextDifference() });
  const parting = partedAt === null ? '' : ` The decisions part at step ${partedAt}.`;
  return (
    <header className="run-header row">
      <div className="grow">
        <div className="row">
          <h1 className="clip">
            <Link href={runPath(left.id)}>{left.name}</Link>{' '}
            <span className="faint">{right.parent === left.id && left.name === right.name ? 'and its' : 'and'}</span>{' '}
            <Link href={runPath(right.id)}>{sideNames(comparison)[1]}</Link>
          </h1>
          <span className={`badge ${verdict}`}>{verdict}</span>
        </div>
        <p className="clip faint">{differing ? `Differences in ${count(differing, 'step')}.${parting}` : VERDICTS[verdict]}</p>
      </div>
      {differing > 0 && (
        <Button icon={ChevronsRight} title="Next difference (D)" onClick={onNextDifference}>
          Next difference
        </Button>
      )}
      {acceptable && !isAccepted && (
        <Button icon={Check} look="primary" onClick={() => setAccepting(true)}>
          Accept
        </Button>
      )}
      {isAccepting && (
        <FormDialog
          title="Accept these changes?"
          verb="Accept"
          onClose={() => setAccepting(false)}
          onSubmit={() => startJob(right.id, { kind: 'accept' })}
        >
          <p>
            This check becomes the baseline of <strong>{left.name}</strong>, so later checks expect what it saw.
          </p>
        </FormDialog>
      )}
    </header>
  );
}
