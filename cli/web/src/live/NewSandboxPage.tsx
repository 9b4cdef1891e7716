import { PowerOff } from 'lucide-react';
import { type SyntheticEvent, useState } from 'react';
import { createSession } from '../api/client';
import { useInfo } from '../api/info';
import type { SandboxKind } from '../api/types';
import { Button } from '../ui/Button';
import { CardChoice, Choice, entered, TextField } from '../ui/Fields';
import { count, duration } from '../ui/format';
import { Empty, Problem } from '../ui/Placeholder';
import { useAttempt } from '../ui/useAttempt';
import { useTitle } from '../ui/useTitle';
import { AgentField } from './AgentField';
import { useOpenSession } from './useOpenSession';
import { KINDS } from './vocabulary';

export function NewSandboxPage() {
  const { kinds, agents, noAgentReason, operator, startUrl, limits } = useInfo();
  const [kind, setKind] = useState(kinds[0]);
  const [isNamed, setNamed] = useState(false);
  const { attempt, isBusy, problem } = useAttempt();
  const open = useOpenSession();
  useTitle('New sandbox');
  if (!kind) {
    return (
      <Empty icon={PowerOff} title="This server is for its operator alone">
        Open the link that <code>reenact view</code> printed when it started.
      </Empty>
    );
  }

  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const [url, provider, name] = ['url', 'provider', 'name'].map((field) => entered(form, field));
    attempt(() => createSession({ kind, url, provider, name, replace: form.has('replace') || undefined }).then(open));
  }

  return (
    <div className="new-sandbox">
      <form className="card stack" onSubmit={submit}>
        <header>
          <h1>Start a sandbox</h1>
          <p className="faint">
            {agents.length ? 'Give an agent a task, or click through a flow yourself.' : 'Click through a flow yourself.'} Every
            step is recorded, so you can replay and check it later.
          </p>
        </header>
        {kinds.length > 1 && <KindChooser kinds={kinds} value={kind} onChange={setKind} />}
        {kind === 'browser' && (
          <TextField
            label="Start page"
            name="url"
            placeholder="example.com"
            hint={`If you leave it empty: ${startUrl}`}
            inputMode="url"
            autoFocus
          />
        )}
        <AgentField />
        {operator && (
          <TextField
            label="Name"
            name="name"
            placeholder="Optional"
            hint={
              <>
                For <code>reenact replay NAME</code> and <code>reenact check NAME</code>
              </>
            }
            onChange={(event) => setNamed(event.target.value !== '')}
          />
        )}
        {isNamed && <Choice name="replace" label="Replace the baseline of this name, if there is one" />}
        <Problem>{problem}</Problem>
        <Button type="submit" look="primary" disabled={isBusy}>
          Start {KINDS[kind].label.toLowerCase()}
        </Button>
      </form>
      <p className="faint">
        You can have {count(limits.sandboxesPerVisitor, 'tab')} open. One that is idle for {duration(limits.idleSeconds * 1000)}{' '}
        is archived.
      </p>
      {noAgentReason && (
        <details className="faint">
          <summary>Why is there no agent?</summary>
          <p className="sentence">{noAgentReason}</p>
        </details>
      )}
    </div>
  );
}

function KindChooser({
  kinds,
  value,
  onChange,
}: {
  kinds: SandboxKind[];
  value: SandboxKind;
  onChange: (kind: SandboxKind) => void;
}) {
  return (
    <div className="kinds" role="radiogroup" aria-label="Kind of sandbox">
      {kinds.map((kind) => {
        const { label, detail, icon: Icon } = KINDS[kind];
        return (
          <CardChoice key={kind} name="kind" checked={kind === value} onChange={() => onChange(kind)}>
            <Icon aria-hidden />
            {label}
            <small className="faint">{detail}</small>
          </CardChoice>
        );
      })}
    </div>
  );
}
