import { useState } from 'react';
import { Button } from '../../ui/Button';
import { Facts } from '../../ui/Facts';
import { count, date } from '../../ui/format';
import type { PaneProps } from './Panes';

const FINDINGS_AT_ONCE = 100;

export function AuditPane({ detail: { findings, run, operator, settings, meta }, cursor }: PaneProps) {
  const [shown, setShown] = useState(FINDINGS_AT_ONCE);
  return (
    <>
      <section>
        <h3 className="label">
          {findings.length ? `${count(findings.length, 'finding')} in the whole run` : 'No audit rule found anything in this run'}
        </h3>
        {findings.slice(0, shown).map(({ rule, warning, step, text }, index) => (
          <button
            key={index}
            type="button"
            className="finding"
            aria-current={step === cursor.at ? 'step' : undefined}
            onClick={() => cursor.moveTo(step)}
          >
            <span className={`step-number ${warning ? 'warning' : ''}`}>{step}</span>
            <span className="grow sentence">
              <strong className={warning ? 'warning toned' : undefined}>{rule}</strong> <span className="faint">{text}</span>
            </span>
          </button>
        ))}
      </section>
      {findings.length > shown && <Button onClick={() => setShown(shown + FINDINGS_AT_ONCE)}>Show more</Button>}
      <section>
        <h3 className="label">This run</h3>
        <Facts>
          {[
            ['id', run.id],
            ['run by', operator],
            ['started', date(run.startedAt)],
            ...Object.entries(meta),
            ...Object.entries(settings),
          ]}
        </Facts>
      </section>
    </>
  );
}
