import { CircleCheck } from 'lucide-react';
import { CodeBlock } from '../../ui/CodeBlock';
import { Empty } from '../../ui/Placeholder';
import type { PaneProps } from './Panes';

export function ErrorsPane({ step }: PaneProps) {
  if (!step?.errors.length && !step?.console.length)
    return <Empty icon={CircleCheck} title="No errors or console messages in this step" />;
  return (
    <>
      {step.errors.length > 0 && (
        <div className="errors bad">
          <CodeBlock label="Errors">{step.errors.join('\n\n')}</CodeBlock>
        </div>
      )}
      {step.console.length > 0 && (
        <CodeBlock label="Console">{step.console.map(({ level, text }) => `${level}: ${text}`).join('\n')}</CodeBlock>
      )}
    </>
  );
}
