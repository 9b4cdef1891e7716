import type { RunRow } from '../api/types';

const STATUS_TONES = { running: 'active', interrupted: 'warning', failed: 'bad' };

/** A finished recording is the usual case, and is not remarked on. */
export function RunBadges({ run: { kind, status, baseline } }: { run: RunRow }) {
  return (
    <>
      {kind !== 'recording' && <span className="badge">{kind}</span>}
      {baseline && (
        <span className="badge active" title="Its name stands for this run">
          baseline
        </span>
      )}
      {status !== 'finished' && <span className={`badge ${STATUS_TONES[status]}`}>{status}</span>}
    </>
  );
}
