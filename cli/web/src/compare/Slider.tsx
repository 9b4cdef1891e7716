import { ChevronsLeftRight } from 'lucide-react';
import { type CSSProperties, useState } from 'react';
import { Frame } from '../ui/Frame';

interface Props {
  urls: [string, string];
  names: [string, string];
  upcoming: string[];
}

export function Slider({ urls: [left, right], names, upcoming }: Props) {
  const [percent, setPercent] = useState(50);
  return (
    <Frame src={left} alt={`The screen of ${names[0]}`} upcoming={upcoming}>
      <div className="wipe" style={{ '--at': `${percent}%` } as CSSProperties}>
        <img className="frame" src={right} alt={`The screen of ${names[1]}`} />
        <span className="wipe-name">{names[0]}</span>
        <span className="wipe-name">{names[1]}</span>
        <span className="wipe-handle">
          <ChevronsLeftRight aria-hidden />
        </span>
        <input
          type="range"
          aria-label="Where one frame gives way to the other"
          step="any"
          value={percent}
          onChange={(event) => setPercent(event.target.valueAsNumber)}
          // Its arrows are not the timeline's.
          onKeyDown={(event) => event.key.startsWith('Arrow') && event.stopPropagation()}
        />
      </div>
    </Frame>
  );
}
