import './panes.css';
import { type ComponentType, useState } from 'react';
import useSWR from 'swr';
import { runApi } from '../../api/client';
import type { RunDetail, StepDetail } from '../../api/types';
import type { Cursor } from '../../timeline/useCursor';
import { TabList } from '../../ui/Choices';
import { Loaded } from '../../ui/Placeholder';
import { useOverdue } from '../../ui/useOverdue';
import { useSettled } from '../../ui/useSettled';
import { useShortcuts } from '../../ui/useShortcuts';
import { AuditPane } from './AuditPane';
import { CostPane } from './CostPane';
import { ErrorsPane } from './ErrorsPane';
import { ModelPane } from './ModelPane';
import { NetworkPane } from './NetworkPane';
import { ReasoningPane } from './ReasoningPane';
import { TextPane } from './TextPane';

/** The steps that scrubbing passes over are not fetched. */
const FETCH_DELAY_MS = 60;

export interface PaneProps {
  detail: RunDetail;
  /** Absent at the end of the run. */
  step?: StepDetail;
  cursor: Cursor;
}

const PANES = {
  Reasoning: ReasoningPane,
  Model: ModelPane,
  Network: NetworkPane,
  Errors: ErrorsPane,
  Text: TextPane,
  Cost: CostPane,
  Audit: AuditPane,
} satisfies Record<string, ComponentType<PaneProps>>;
type Name = keyof typeof PANES;
const NAMES = Object.keys(PANES) as Name[];

export function Panes({ detail, cursor }: { detail: RunDetail; cursor: Cursor }) {
  const [name, setName] = useState<Name>('Reasoning');
  useShortcuts(Object.fromEntries(NAMES.map((name, index) => [index + 1, () => setName(name)])));
  const settled = useSettled(cursor.at, FETCH_DELAY_MS);
  const isEnd = settled >= detail.steps.length;
  const step = useSWR<StepDetail, Error>(isEnd ? null : `${runApi(detail.run.id)}/steps/${settled}`, { keepPreviousData: true });
  const isStale = (isEnd ? settled : (step.data?.index ?? cursor.at)) !== cursor.at;
  const isOverdue = useOverdue(isStale && !step.error);

  const row = detail.steps[cursor.at];
  const badges: Partial<Record<Name, [count: number | undefined, tone: string]>> = {
    Network: [row?.requests, ''],
    Errors: [row?.errors, 'bad'],
    Audit: [detail.findings.filter((finding) => finding.warning).length, 'warning'],
  };
  const tabs = NAMES.map((id, index) => {
    const [count, tone] = badges[id] ?? [];
    const badge = count ? <span className={`badge ${tone}`}>{count > 99 ? '99+' : count}</span> : null;
    return {
      id,
      hint: `${id} (${index + 1})`,
      label: (
        <>
          {id} {badge}
        </>
      ),
    };
  });

  const Pane: ComponentType<PaneProps> = PANES[name];
  return (
    <>
      <TabList label="Details" options={tabs} value={name} onChange={setName} />
      <div
        className={`pane stack ${isOverdue ? 'overdue' : ''}`}
        role="tabpanel"
        aria-label={name}
        aria-busy={isStale}
        tabIndex={0}
      >
        {isEnd ? (
          <Pane detail={detail} cursor={cursor} />
        ) : (
          <Loaded what="this step" from={step}>
            {(step) => <Pane detail={detail} step={step} cursor={cursor} />}
          </Loaded>
        )}
      </div>
    </>
  );
}
