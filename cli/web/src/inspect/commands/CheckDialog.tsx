import { startJob } from '../../api/client';
import { FormDialog } from '../../ui/Dialog';
import { Choice, entered, TextField } from '../../ui/Fields';
import { LiveSite, secretsIn, usePlan } from './LiveSite';

export function CheckDialog({ runId, onClose }: { runId: string; onClose: () => void }) {
  const plan = usePlan(runId);
  const confirmations = plan.data?.confirmations ?? [];
  const check = (form: FormData) =>
    startJob(runId, {
      kind: 'check',
      baseUrl: entered(form, 'baseUrl'),
      secrets: secretsIn(form, plan),
      confirm: form.has('confirm'),
    });
  return (
    <FormDialog title="Check the live site" verb="Run the check" isDisabled={!plan.data} onClose={onClose} onSubmit={check}>
      <p>Each step is repeated without a model, and compared with the recording.</p>
      <LiveSite plan={plan} />
      {confirmations.length > 0 && (
        <Choice name="confirm" label="Approve the run's safety checks again" hint={confirmations.join(' ')} />
      )}
      <TextField
        label="Another origin"
        name="baseUrl"
        inputMode="url"
        placeholder="Optional, such as https://staging.example.com"
      />
    </FormDialog>
  );
}
