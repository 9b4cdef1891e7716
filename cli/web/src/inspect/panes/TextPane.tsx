import { TextIcon } from 'lucide-react';
import { CodeBlock } from '../../ui/CodeBlock';
import { Empty } from '../../ui/Placeholder';
import type { PaneProps } from './Panes';

export function TextPane({ step }: PaneProps) {
  if (!step) {
    return (
      <Empty icon={TextIcon} title="The last step has this page's text">
        Press ← to see it.
      </Empty>
    );
  }
  if (!step.text && !step.controls) return <Empty icon={TextIcon} title="This screen has no text" />;
  return (
    <>
      {step.text && <CodeBlock label="Page text after this step">{step.text}</CodeBlock>}
      {step.controls && <CodeBlock label="Controls">{step.controls}</CodeBlock>}
    </>
  );
}
