import './compare.css';
import { Columns2 } from 'lucide-react';
import { useMemo } from 'react';
import useSWR from 'swr';
import { comparisonApi } from '../api/client';
import type { Comparison } from '../api/types';
import { comparisonPath } from '../app/paths';
import { JobBar } from '../inspect/commands/JobBar';
import { StepList } from '../timeline/StepPicker';
import { useCursor } from '../timeline/useCursor';
import { Empty, Loaded } from '../ui/Placeholder';
import { useTitle } from '../ui/useTitle';
import { CompareHeader } from './CompareHeader';
import { Differences } from './Differences';
import { differs, type Pair, pairsOf } from './pairs';
import { PairViewer } from './PairViewer';

export function ComparePage({ left, right, step }: { left: string; right: string; step?: string }) {
  const comparison = useSWR<Comparison, Error>(comparisonApi(left, right));
  useTitle('Comparison');
  return (
    <Loaded what="the comparison" from={comparison}>
      {(comparison) => <Compared comparison={comparison} base={comparisonPath(left, right)} step={step} />}
    </Loaded>
  );
}

function Compared({ comparison, base, step }: { comparison: Comparison; base: string; step?: string }) {
  const pairs = useMemo(() => pairsOf(comparison), [comparison]);
  const first = pairs.findIndex(differs);
  const firstExcused = pairs.findIndex(({ verdict }) => verdict === 'equivalent');
  const cursor = useCursor(base, step, pairs.length - 1, first < 0 ? firstExcused : first);
  const next = pairs.findIndex((pair, index) => index > cursor.at && differs(pair));
  const pair: Pair | undefined = pairs[cursor.at];
  return (
    <>
      <CompareHeader
        comparison={comparison}
        differing={pairs.filter(differs).length}
        onNextDifference={() => cursor.moveTo(next < 0 ? first : next)}
      />
      <JobBar runId={comparison.right.id} only="accept" />
      {pair ? (
        <div className="workbench comparing">
          <PairViewer comparison={comparison} pairs={pairs} cursor={cursor} />
          <aside className="side" aria-label="Steps and their differences">
            <StepList steps={pairs} cursor={cursor} extra={verdictOf} />
            <Differences comparison={comparison} pair={pair} />
          </aside>
        </div>
      ) : (
        <Empty icon={Columns2} title="Neither run has a step" />
      )}
    </>
  );
}

const verdictOf = ({ verdict, remark }: Pair) => <span className={`numeric toned ${verdict}`}>{remark ?? verdict}</span>;
