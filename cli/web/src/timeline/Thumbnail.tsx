import { thumbnailUrl } from '../api/client';

export function Thumbnail({ run, frame }: { run: string; frame?: string | null }) {
  return frame && <img src={thumbnailUrl(run, frame)} alt="" draggable={false} fetchPriority="low" decoding="async" />;
}
