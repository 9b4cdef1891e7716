import { MessageSquare } from 'lucide-react';
import type { RemarkKind } from '../../api/types';
import { ModelText } from '../../ui/ModelText';
import { Empty } from '../../ui/Placeholder';
import type { PaneProps } from './Panes';

const LABELS: Record<RemarkKind, string> = {
  system_prompt: 'System prompt',
  prompt: 'Prompt',
  task: 'Task',
  reasoning: 'Reasoning',
  message: 'Said',
  tool_call: 'Tool call',
  task_end: 'Outcome of the task',
};

export function ReasoningPane({ detail, step }: PaneProps) {
  const { steps, closing, run } = detail;
  const remarks = step?.remarks ?? closing;
  const notices = step?.notices ?? [];
  const task =
    (step ?? detail).spending.modelCalls > 0 &&
    steps.findLast(({ index, task }) => task && index <= (step?.index ?? Infinity))?.task;
  const told =
    task && !remarks.some(({ kind }) => kind === 'task') ? [{ kind: 'task' as const, text: task }, ...remarks] : remarks;
  if (!told.length && !notices.length) {
    return (
      <Empty icon={MessageSquare} title="Nothing was said here">
        {step?.index === 0
          ? 'This step opens the page. Press → for the next.'
          : run.model
            ? 'No model was asked for this step.'
            : 'No model took part in this run.'}
      </Empty>
    );
  }
  return (
    <>
      {told.map(({ kind, text }, index) => (
        <section key={index}>
          <h3 className="label">{LABELS[kind]}</h3>
          <p className={kind === 'task_end' ? 'prose sentence' : 'prose'}>
            {kind === 'reasoning' || kind === 'message' ? <ModelText text={text} /> : text}
          </p>
        </section>
      ))}
      {!remarks.length && task && <p className="faint">The model gave no reasoning for this step.</p>}
      {notices.length > 0 && (
        <section>
          <h3 className="label">What followed</h3>
          {notices.map((notice, index) => (
            <p key={index} className="sentence">
              {notice}
            </p>
          ))}
        </section>
      )}
    </>
  );
}
