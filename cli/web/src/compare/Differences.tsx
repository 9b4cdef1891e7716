import type { Comparison } from '../api/types';
import { Figures } from '../timeline/Figures';
import type { Pair } from './pairs';
import { sideNames } from './sides';
import { VERDICTS } from './verdicts';

const toneOfLine = (line: string) => (line.startsWith('- ') ? 'bad' : line.startsWith('+ ') ? 'good' : undefined);

export function Differences({ comparison, pair }: { comparison: Comparison; pair: Pair }) {
  const [left, right] = sideNames(comparison);
  const differences = pair.compared?.differences ?? [];
  const unpaired: Record<string, string> = {
    'only left': `Only ${left} has this step.`,
    'only right': `Only ${right} has this step.`,
    'page differs': 'Both runs did this, and the page differed afterwards.',
    'same action': 'Both runs did this.',
  };
  return (
    <div className="pane stack" role="region" aria-label="Differences" tabIndex={0}>
      {differences.length === 0 && <p>{pair.remark ? unpaired[pair.remark] : VERDICTS[pair.verdict]}</p>}
      {differences.some(({ details }) => details.some(toneOfLine)) && (
        <p className="row">
          <span className="badge clip bad">− {left}</span>
          <span className="badge clip good">+ {right}</span>
        </p>
      )}
      {differences.map(({ summary, details }, index) => (
        <section key={index}>
          <h3 className="sentence">{summary}</h3>
          {details.length > 0 && (
            <pre className="code lines">
              {details.map((line, index) => (
                <span key={index} className={toneOfLine(line)}>
                  {line}
                </span>
              ))}
            </pre>
          )}
        </section>
      ))}
      <Notes label="Excused in this step" notes={pair.compared?.notes ?? []} />
      <Notes label="About the whole run" notes={comparison.notes} />
      {comparison.totals.length > 0 && <Figures rows={comparison.totals} />}
    </div>
  );
}

function Notes({ label, notes }: { label: string; notes: string[] }) {
  if (!notes.length) return null;
  return (
    <section>
      <h3 className="label">{label}</h3>
      {notes.map((note, index) => (
        <p key={index} className="prose sentence">
          {note}
        </p>
      ))}
    </section>
  );
}
