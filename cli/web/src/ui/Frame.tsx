import './frame.css';
import { ImageOff } from 'lucide-react';
import { type CSSProperties, type ReactNode, useEffect, useState } from 'react';
import type { Size } from '../api/types';
import { Empty } from './Placeholder';
import { prefetch, prefetched } from './prefetch';
import { useOverdue } from './useOverdue';

const USUAL_SIZE: Size = { width: 1280, height: 800 };

const sizeOf = (image: HTMLImageElement): Size => ({ width: image.naturalWidth, height: image.naturalHeight });

/** A box of a screen's shape, as large as fits but never larger than the screen. */
export function Fitted({ size, children }: { size: Size; children: ReactNode }) {
  return (
    <div className="fitting">
      <div className="fitted" style={{ '--width': size.width, '--height': size.height } as CSSProperties}>
        {children}
      </div>
    </div>
  );
}

interface Props {
  src: string;
  alt: string;
  /** SVG, in the frame's pixels. */
  marks?: ReactNode;
  /** Fetched once this frame shows, so that they are at hand when their turn comes. */
  upcoming?: string[];
  /** Laid over the picture. */
  children?: ReactNode;
  /** What follows the picture, given its size. */
  below?: (size: Size) => ReactNode;
}

/** The former picture stays until the next has loaded, and marks wait for the picture that they belong on. */
export function Frame({ src, alt, marks, upcoming = [], children, below }: Props) {
  const [loaded, setLoaded] = useState<{ src?: string; size: Size }>({ size: USUAL_SIZE });
  const [broken, setBroken] = useState<string>();
  const atHand = prefetched(src);
  if (atHand && loaded.src !== src) setLoaded({ src, size: sizeOf(atHand) });
  const isShown = loaded.src === src;
  const isOverdue = useOverdue(!isShown);
  useEffect(() => {
    if (isShown) upcoming.forEach(prefetch);
  });
  if (broken === src) return <Empty icon={ImageOff} tone="bad" title="Could not load this frame" />;
  const picture = (
    <Fitted size={loaded.size}>
      <img
        className={isOverdue ? 'frame overdue' : 'frame'}
        src={src}
        alt={alt}
        aria-busy={!isShown}
        draggable={false}
        onLoad={({ currentTarget: image }) => image.complete && !isShown && setLoaded({ src, size: sizeOf(image) })}
        onError={() => setBroken(src)}
      />
      {isShown && marks && (
        <svg className="marks" viewBox={`0 0 ${loaded.size.width} ${loaded.size.height}`} aria-hidden>
          {marks}
        </svg>
      )}
      {children}
    </Fitted>
  );
  return (
    <>
      {picture}
      {below?.(loaded.size)}
    </>
  );
}
