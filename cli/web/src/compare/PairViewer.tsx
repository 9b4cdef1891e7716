import { useCallback, useState } from 'react';
import { comparisonApi, frameUrl } from '../api/client';
import type { Comparison } from '../api/types';
import { Scrubber } from '../timeline/Scrubber';
import { StageBar } from '../timeline/StageBar';
import { Filmstrip } from '../timeline/StepPicker';
import { Thumbnail } from '../timeline/Thumbnail';
import { type Cursor, neighbours } from '../timeline/useCursor';
import { Segmented } from '../ui/Choices';
import { Frame } from '../ui/Frame';
import { useShortcuts } from '../ui/useShortcuts';
import type { Pair } from './pairs';
import { Regions } from './Regions';
import { SideBySide } from './SideBySide';
import { sideNames } from './sides';
import { Slider } from './Slider';

const VIEWS = [
  { id: 'both', label: 'Side by side', hint: 'Side by side (1)' },
  { id: 'slider', label: 'Slider', hint: 'Slider (2)' },
  { id: 'highlight', label: 'Highlight', hint: 'The pixels that differ (3)' },
] as const;

export function PairViewer({ comparison, pairs, cursor }: { comparison: Comparison; pairs: Pair[]; cursor: Cursor }) {
  const [wanted, setWanted] = useState<(typeof VIEWS)[number]['id']>('both');
  useShortcuts(Object.fromEntries(VIEWS.map(({ id }, index) => [index + 1, () => setWanted(id)])));
  const { left, right } = comparison;
  const pair = pairs[cursor.at] as Pair;
  const names = sideNames(comparison);
  const urlsOf = ({ leftFrame, rightFrame }: Pair) => [
    leftFrame && frameUrl(left.id, leftFrame),
    rightFrame && frameUrl(right.id, rightFrame),
  ];
  const thumbnail = useCallback(
    ({ leftFrame, rightFrame }: Pair) =>
      rightFrame ? <Thumbnail run={right.id} frame={rightFrame} /> : <Thumbnail run={left.id} frame={leftFrame} />,
    [left.id, right.id],
  );
  const [leftUrl, rightUrl] = urlsOf(pair);
  const upcoming = neighbours(pairs, cursor.at).flatMap((next) => urlsOf(next).flatMap((url) => url || []));
  const views = VIEWS.filter(({ id }) => id === 'both' || (leftUrl && rightUrl && (id === 'slider' || pair.compared)));
  const view = views.some(({ id }) => id === wanted) ? wanted : 'both';

  return (
    <section className="viewer" aria-label="Frames">
      <div className="stage">
        <StageBar step={pair}>
          {views.length > 1 && <Segmented label="View" options={views} value={view} onChange={setWanted} />}
        </StageBar>
        {view === 'both' && (
          <SideBySide urls={[leftUrl, rightUrl]} names={names} regions={pair.compared?.regions ?? []} upcoming={upcoming} />
        )}
        {view === 'slider' && leftUrl && rightUrl && <Slider urls={[leftUrl, rightUrl]} names={names} upcoming={upcoming} />}
        {view === 'highlight' && (
          <Frame
            src={`${comparisonApi(left.id, right.id)}/highlight/${pair.compared?.index}`}
            alt="The pixels that differ"
            marks={<Regions regions={pair.compared?.regions ?? []} />}
          />
        )}
      </div>
      <div className="transport row">
        <Scrubber steps={pairs} cursor={cursor} />
      </div>
      <Filmstrip steps={pairs} cursor={cursor} extra={thumbnail} />
    </section>
  );
}
