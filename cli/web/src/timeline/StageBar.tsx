import type { ReactNode } from 'react';
import type { StepLabel } from './StepPicker';

export function StageBar({ step: { number, title }, children }: { step: StepLabel; children?: ReactNode }) {
  return (
    <div className="stage-bar row">
      <span className="step-number">{number}</span>
      <h2 className="grow clip sentence" title={title}>
        {title}
      </h2>
      {children}
    </div>
  );
}
