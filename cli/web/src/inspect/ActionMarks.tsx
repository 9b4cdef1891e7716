import type { Point, StepRow } from '../api/types';

const GLOW_RADIUS = 34;
const POINTER = 'M0 0L4 34L14 24L28 21Z';
const SCROLL_ARROW = 110;
const ARROW_HEAD = 18;

/** An action, as SVG in the pixels of the frame on which it was chosen. Each line has a halo, to show on any page. */
export function ActionMarks({ step: { path, scroll, target } }: { step: StepRow }) {
  const [start] = path;
  const reach = scroll && SCROLL_ARROW / (Math.hypot(scroll.x, scroll.y) || 1);
  const line = start && scroll && reach ? [start, { x: start.x + scroll.x * reach, y: start.y + scroll.y * reach }] : path;
  const shapes = (
    <>
      {target && !scroll && <rect x={target.x - 3} y={target.y - 3} width={target.width + 6} height={target.height + 6} rx={6} />}
      {line.length > 1 && <path d={arrow(line)} />}
    </>
  );
  return (
    <>
      <g className="action-halo">{shapes}</g>
      <g className="action-marks">{shapes}</g>
      {start && (
        <g transform={`translate(${start.x} ${start.y})`}>
          <circle className="action-glow" r={GLOW_RADIUS} />
          <path className="action-pointer" d={POINTER} />
        </g>
      )}
    </>
  );
}

function arrow(line: Point[]) {
  const tip = line.at(-1) as Point;
  const from = line.findLast(({ x, y }) => x !== tip.x || y !== tip.y) ?? tip;
  const back = Math.atan2(from.y - tip.y, from.x - tip.x);
  const barb = (turn: number) => ({
    x: tip.x + ARROW_HEAD * Math.cos(back + turn),
    y: tip.y + ARROW_HEAD * Math.sin(back + turn),
  });
  const through = (points: Point[]) => `M${points.map(({ x, y }) => `${x} ${y}`).join('L')}`;
  return through(line) + through([barb(-0.5), tip, barb(0.5)]);
}
