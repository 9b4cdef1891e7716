import { ImageOff } from 'lucide-react';
import type { Rect, Size } from '../api/types';
import { clamp } from '../ui/clamp';
import { Frame } from '../ui/Frame';
import { Empty } from '../ui/Placeholder';
import { Regions } from './Regions';

const CLOSE_UP = { width: 400, height: 150 };

interface Props {
  urls: (string | null | undefined)[];
  names: [string, string];
  regions: Rect[];
  upcoming: string[];
}

export function SideBySide({ urls, names, regions, upcoming }: Props) {
  return (
    <div className="sides">
      {urls.map((url, side) => (
        <figure key={side}>
          <figcaption className="label clip">{names[side]}</figcaption>
          {url ? (
            <Frame
              src={url}
              alt={`The screen of ${names[side]}`}
              marks={<Regions regions={regions} />}
              upcoming={upcoming}
              below={(size) => <CloseUp url={url} frame={size} regions={regions} />}
            />
          ) : (
            <Empty icon={ImageOff} title="No frame here" />
          )}
        </figure>
      ))}
    </div>
  );
}

/** At half the width a small change cannot be read, so the largest one gets a close-up if it fits into one. */
function CloseUp({ url, frame, regions }: { url: string; frame: Size; regions: Rect[] }) {
  const { width, height } = CLOSE_UP;
  const largest = regions.toSorted((a, b) => a.width * a.height - b.width * b.height).at(-1);
  if (!largest || largest.width > width || largest.height > height) return null;
  const x = clamp(largest.x + (largest.width - width) / 2, frame.width - width);
  const y = clamp(largest.y + (largest.height - height) / 2, frame.height - height);
  return (
    <svg
      className="close-up"
      viewBox={`${x} ${y} ${width} ${height}`}
      preserveAspectRatio="xMidYMid slice"
      role="img"
      aria-label="Close-up of the difference"
    >
      <image href={url} />
    </svg>
  );
}
