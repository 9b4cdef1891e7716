import type { Comparison, StepComparison, Verdict } from '../api/types';
import type { StepLabel } from '../timeline/StepPicker';

/** A step of each run that did the same, or a step that only one of them has. */
export interface Pair extends StepLabel {
  verdict: Verdict;
  /** Stands in for the verdict's word. */
  remark?: string;
  leftFrame?: string | null;
  rightFrame?: string | null;
  /** The server compares steps of the same number, so only such a pair has this. */
  compared?: StepComparison;
}

const toneOf = (verdict: Verdict) => (verdict === 'identical' || verdict === 'skipped' ? undefined : verdict);

export const differs = ({ verdict }: Pair) => verdict === 'changed' || verdict === 'failed';

export function pairsOf({ steps, pairs }: Comparison): Pair[] {
  if (!pairs.length) {
    return steps.map((step) => ({
      ...step,
      number: String(step.index),
      title: step.action,
      tone: toneOf(step.verdict),
      compared: step,
    }));
  }
  return pairs.map(({ left, right, action, pageDiffers }) => {
    const [ofLeft, ofRight] = [left, right].map((index) => (index === null ? undefined : steps[index]));
    const compared = left === right && ofLeft?.verdict !== 'skipped' ? ofLeft : undefined;
    const remark = left === null ? 'only right' : right === null ? 'only left' : pageDiffers ? 'page differs' : 'same action';
    const verdict = compared?.verdict ?? (remark === 'same action' ? 'equivalent' : 'changed');
    return {
      number: left === right ? String(left) : `${left ?? '–'} · ${right ?? '–'}`,
      title: action,
      verdict,
      tone: toneOf(verdict),
      remark: compared ? undefined : remark,
      leftFrame: ofLeft?.leftFrame,
      rightFrame: ofRight?.rightFrame,
      compared,
    };
  });
}
