import { useState } from 'react';
import { forkRun, frameUrl } from '../../api/client';
import type { RunDetail } from '../../api/types';
import { AgentField } from '../../live/AgentField';
import { useOpenSession } from '../../live/useOpenSession';
import { FormDialog } from '../../ui/Dialog';
import { CardChoice, Choice, entered } from '../../ui/Fields';
import { LiveSite, secretsIn, usePlan } from './LiveSite';

interface Props {
  detail: RunDetail;
  /** The fork can start on either side of this step. */
  step: number;
  onClose: () => void;
}

export function ForkDialog({ detail: { run, steps, can }, step: chosen, onClose }: Props) {
  const runId = run.id;
  const [step, setStep] = useState(chosen);
  const [live, setLive] = useState(!can.offline);
  const plan = usePlan(runId, live);
  const open = useOpenSession();
  const fork = (form: FormData) =>
    forkRun(runId, { step, live, provider: entered(form, 'provider'), secrets: secretsIn(form, plan) }).then(open);
  return (
    <FormDialog title={`Fork from step ${chosen}`} verb="Fork" isDisabled={live && !plan.data} onClose={onClose} onSubmit={fork}>
      <p>A new sandbox repeats the run up to this screen, at no model cost. Then you or an agent go on.</p>
      <div className="fork-points" role="radiogroup" aria-label="Where to start">
        {steps.slice(Math.max(chosen - 1, 0), chosen + 1).map(({ index, frame }) => (
          <CardChoice key={index} name="step" checked={index === step} onChange={() => setStep(index)}>
            {frame && <img src={frameUrl(runId, frame)} alt="" />}
            {index < chosen ? 'Before' : 'After'} step {chosen}
          </CardChoice>
        ))}
      </div>
      {can.offline && (
        <>
          <Choice
            type="radio"
            name="site"
            label="On the recorded site"
            hint="Offline, with no side effects. Only what this run saw is there."
            checked={!live}
            onChange={() => setLive(false)}
          />
          <Choice
            type="radio"
            name="site"
            label="On the live site"
            hint="From the first step on."
            checked={live}
            onChange={() => setLive(true)}
          />
        </>
      )}
      {live && <LiveSite plan={plan} />}
      <AgentField />
    </FormDialog>
  );
}
