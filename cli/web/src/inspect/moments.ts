import type { RunDetail, StepRow } from '../api/types';
import type { StepLabel } from '../timeline/StepPicker';

export type Side = 'before' | 'after';

/** A place on the timeline: a step, or the end, which has the last screen and the agent's closing words. */
export interface Moment extends StepLabel {
  step?: StepRow;
  /** The latest step with a frame, on either side of the action. */
  before?: StepRow;
  after?: StepRow;
  warnings: number;
}

export function momentsOf({ run, steps, findings }: RunDetail): Moment[] {
  const warnings = new Map<number, number>();
  for (const { warning, step } of findings) if (warning) warnings.set(step, (warnings.get(step) ?? 0) + 1);
  let seen: StepRow | undefined;
  const moments = steps.map((step): Moment => {
    const before = seen;
    if (step.frame) seen = step;
    const warned = warnings.get(step.index) ?? 0;
    const tone = step.failure ? 'bad' : step.errors || warned ? 'warning' : undefined;
    return {
      number: String(step.index),
      title: step.action,
      tone,
      step,
      before,
      after: step.frame ? step : undefined,
      warnings: warned,
    };
  });
  const title = run.status === 'running' ? 'The latest screen' : 'The last screen';
  return [...moments, { number: 'End', title, after: seen, warnings: warnings.get(steps.length) ?? 0 }];
}

/** The side that is wanted, or the other if only that has a frame. */
export function shownSide(moment: Moment, wanted: Side): Side {
  if (moment[wanted]) return wanted;
  return moment.before ? 'before' : 'after';
}

export const frameOf = (moment: Moment, wanted: Side) => moment[shownSide(moment, wanted)]?.frame ?? undefined;
