import { Braces } from 'lucide-react';
import { memo, useState } from 'react';
import useSWR from 'swr';
import { runApi } from '../../api/client';
import type { ModelCall, ModelCallList } from '../../api/types';
import { Segmented } from '../../ui/Choices';
import { CodeBlock } from '../../ui/CodeBlock';
import { indented } from '../../ui/format';
import { Empty, Loaded, Problem } from '../../ui/Placeholder';
import type { PaneProps } from './Panes';

const PARTS = [
  { id: 'request', label: 'Request' },
  { id: 'response', label: 'Response' },
] as const;
type Part = (typeof PARTS)[number]['id'];

export function ModelPane({ detail, step }: PaneProps) {
  const [part, setPart] = useState<Part>('response');
  const list = useSWR<ModelCallList, Error>(`${runApi(detail.run.id)}/steps/${step?.index ?? detail.steps.length}/model`);
  return (
    <Loaded what="the model's traffic" from={list}>
      {({ calls }) =>
        calls.length ? (
          calls.map((call, index) => <Call key={index} call={call} part={part} onPart={setPart} />)
        ) : (
          <Empty icon={Braces} title="No model was asked for this step" />
        )
      }
    </Loaded>
  );
}

const Call = memo(function Call({ call, part, onPart }: { call: ModelCall; part: Part; onPart: (part: Part) => void }) {
  const { url, attempt, status, error } = call;
  return (
    <section className="model-call stack">
      <div className="row">
        <span className={`badge ${error ? 'bad' : 'good'}`}>{status ?? 'no answer'}</span>
        <code className="grow clip" title={url}>
          {url}
        </code>
        {attempt > 1 && <span className="badge warning">attempt {attempt}</span>}
        <Segmented label="Part" options={PARTS} value={part} onChange={onPart} />
      </div>
      <Problem>{error}</Problem>
      {call[part] && <CodeBlock label={`Raw ${part}`}>{indented(call[part])}</CodeBlock>}
    </section>
  );
});
