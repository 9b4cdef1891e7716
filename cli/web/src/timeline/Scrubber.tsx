import { ChevronLeft, ChevronRight } from 'lucide-react';
import { type CSSProperties, memo } from 'react';
import { IconButton } from '../ui/Button';
import type { StepLabel } from './StepPicker';
import type { Cursor } from './useCursor';

/** Ticks closer together than the track over this would hide each other. */
const TICK_PLACES = 200;

export function Scrubber({ steps, cursor: { at, last, moveTo } }: { steps: StepLabel[]; cursor: Cursor }) {
  return (
    <>
      <IconButton icon={ChevronLeft} label="Previous step" shortcut="←" aria-disabled={at === 0} onClick={() => moveTo(at - 1)} />
      <IconButton icon={ChevronRight} label="Next step" shortcut="→" aria-disabled={at === last} onClick={() => moveTo(at + 1)} />
      <div className="scrubber grow" style={{ '--at': `${(at / (last || 1)) * 100}%` } as CSSProperties}>
        <Ticks steps={steps} />
        <input
          type="range"
          aria-label="Step"
          aria-valuetext={`${steps[at]?.number}: ${steps[at]?.title}`}
          max={last}
          value={at}
          onChange={(event) => moveTo(event.target.valueAsNumber)}
        />
      </div>
    </>
  );
}

/** Marks where in the run the steps with a tone are. */
const Ticks = memo(function Ticks({ steps }: { steps: StepLabel[] }) {
  const placeOf = (index: number) => Math.round((index / (steps.length - 1 || 1)) * TICK_PLACES);
  const tones = new Map(steps.flatMap(({ tone }, index) => (tone ? [[placeOf(index), tone] as const] : [])));
  return (
    <div className="ticks">
      {[...tones].map(([place, tone]) => (
        <i key={place} className={tone} style={{ left: `${(place / TICK_PLACES) * 100}%` }} />
      ))}
    </div>
  );
});
