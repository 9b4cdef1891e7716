import type { Rect } from '../api/types';

/** Keeps an outline off what it points at. */
const MARGIN = 14;

export function Regions({ regions }: { regions: Rect[] }) {
  return regions.map(({ x, y, width, height }, index) => (
    <rect
      key={index}
      className="region"
      x={x - MARGIN}
      y={y - MARGIN}
      width={width + 2 * MARGIN}
      height={height + 2 * MARGIN}
      rx={6}
    />
  ));
}
