import { ImageOff, Pause, Play } from 'lucide-react';
import { useCallback, useState } from 'react';
import { frameUrl } from '../api/client';
import type { RunDetail } from '../api/types';
import { Scrubber } from '../timeline/Scrubber';
import { StageBar } from '../timeline/StageBar';
import { Filmstrip } from '../timeline/StepPicker';
import { Thumbnail } from '../timeline/Thumbnail';
import { type Cursor, neighbours } from '../timeline/useCursor';
import { Button, IconButton } from '../ui/Button';
import { Segmented } from '../ui/Choices';
import { duration } from '../ui/format';
import { Frame } from '../ui/Frame';
import { Empty, Problem } from '../ui/Placeholder';
import { useShortcuts } from '../ui/useShortcuts';
import { ActionMarks } from './ActionMarks';
import { frameOf, type Moment, type Side, shownSide } from './moments';
import { usePlayback } from './usePlayback';

const SIDES = [
  { id: 'before', label: 'Before', hint: 'The screen on which the action was chosen (B)' },
  { id: 'after', label: 'After', hint: 'The screen that it led to (B)' },
] as const;

const marksOf = (moment: Moment, wanted: Side) =>
  moment.step && shownSide(moment, wanted) === 'before' && <ActionMarks step={moment.step} />;

export function Viewer({
  detail: { run, screen, durationMs },
  moments,
  cursor,
}: {
  detail: RunDetail;
  moments: Moment[];
  cursor: Cursor;
}) {
  const [wanted, setWanted] = useState<Side>('before');
  const { isPlaying, toggle, speed, changeSpeed } = usePlayback(cursor);
  useShortcuts({ b: () => setWanted(wanted === 'before' ? 'after' : 'before') });
  const moment = moments[cursor.at] as Moment;
  const side = shownSide(moment, wanted);
  const shown = moment[side];
  const upcoming = [...neighbours(moments, cursor.at).map((next) => frameOf(next, wanted)), moment.after?.frame];
  const thumbnail = useCallback(
    (moment: Moment) => (
      <>
        <Thumbnail run={run.id} frame={frameOf(moment, wanted)} />
        <svg className="marks" viewBox={`0 0 ${screen?.width ?? 0} ${screen?.height ?? 0}`} aria-hidden>
          {marksOf(moment, wanted)}
        </svg>
      </>
    ),
    [run.id, screen, wanted],
  );

  return (
    <section className="viewer" aria-label="Timeline">
      <div className="stage">
        <StageBar step={moment}>
          {moment.before && moment.after && <Segmented label="Frame" options={SIDES} value={side} onChange={setWanted} />}
        </StageBar>
        <Problem>{moment.step?.failure}</Problem>
        {shown?.frame ? (
          <Frame
            src={frameUrl(run.id, shown.frame)}
            alt={moment.step ? `The screen ${side} step ${moment.number}` : moment.title}
            marks={marksOf(moment, wanted)}
            upcoming={upcoming.flatMap((frame) => (frame ? frameUrl(run.id, frame) : []))}
          />
        ) : (
          <Empty icon={ImageOff} title="This step has no frame" />
        )}
        <p className="page-line clip faint" title={shown?.url}>
          <strong>{shown?.title}</strong> {shown?.url}
        </p>
      </div>
      <div className="transport row">
        <IconButton icon={isPlaying ? Pause : Play} label={isPlaying ? 'Pause' : 'Play'} shortcut="Space" onClick={toggle} />
        <Button
          className="square"
          look="quiet"
          title="Steps a second"
          aria-label={`Speed: ${speed} steps a second`}
          onClick={changeSpeed}
        >
          {speed}×
        </Button>
        <Scrubber steps={moments} cursor={cursor} />
        <span className="faint numeric" title="Since the run began">
          {duration(moment.step?.atMs ?? durationMs)}
        </span>
      </div>
      <Filmstrip steps={moments} cursor={cursor} extra={thumbnail} />
    </section>
  );
}
