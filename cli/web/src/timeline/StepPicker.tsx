import './timeline.css';
import { memo, type ReactNode, useId } from 'react';
import { VirtualList } from '../ui/VirtualList';
import type { Cursor } from './useCursor';

/** What a list or a filmstrip shows of a step. */
export interface StepLabel {
  number: string;
  title: string;
  tone?: string;
}

interface Props<Step> {
  steps: Step[];
  cursor: Cursor;
  /** A step's picture in a filmstrip, or what follows its title in a list. While this stays the same function, scrubbing renders no step again. */
  extra: (step: Step) => ReactNode;
}

const LIST = { className: 'step-list', 'aria-label': 'Steps', itemSize: 30, horizontal: false };
const STRIP = { className: 'filmstrip', 'aria-label': 'Filmstrip', itemSize: 124, horizontal: true };

export const StepList = <Step extends StepLabel>(props: Props<Step>) => <Listbox {...props} shape={LIST} />;
export const Filmstrip = <Step extends StepLabel>(props: Props<Step>) => <Listbox {...props} shape={STRIP} />;

function Listbox<Step extends StepLabel>({ steps, cursor, extra, shape }: Props<Step> & { shape: typeof LIST }) {
  const id = useId();
  return (
    <VirtualList
      {...shape}
      items={steps}
      current={cursor.at}
      role="listbox"
      tabIndex={0}
      aria-activedescendant={`${id}${cursor.at}`}
      aria-orientation={shape.horizontal ? 'horizontal' : 'vertical'}
    >
      {(step, index) => (
        <div
          id={`${id}${index}`}
          role="option"
          title={step.title}
          aria-selected={index === cursor.at}
          aria-posinset={index + 1}
          aria-setsize={steps.length}
          onClick={() => cursor.moveTo(index)}
        >
          <StableContent step={step} extra={extra} isCard={shape.horizontal} />
        </div>
      )}
    </VirtualList>
  );
}

/** Under a thumbnail there is room for `click "Pay"`, but not for `click button "Pay"`. */
const withoutRole = (action: string) => action.replace(/^(\S+) \w+ "/, '$1 "');

function Content<Step extends StepLabel>({ step, extra, isCard }: Pick<Props<Step>, 'extra'> & { step: Step; isCard: boolean }) {
  return (
    <>
      {isCard && <div className="thumbnail">{extra(step)}</div>}
      <div className="row grow">
        <span className={`step-number ${step.tone ?? ''}`}>{step.number}</span>
        <span className="grow clip sentence">{isCard ? withoutRole(step.title) : step.title}</span>
        {!isCard && extra(step)}
      </div>
    </>
  );
}
const StableContent = memo(Content) as typeof Content;
