import { ShieldAlert } from 'lucide-react';
import { answerApproval } from '../../api/client';
import type { Approval } from '../../api/types';
import { Button } from '../../ui/Button';
import { Problem } from '../../ui/Placeholder';
import { useAttempt } from '../../ui/useAttempt';

export function ApprovalCard({ sessionId, approval }: { sessionId: string; approval: Approval }) {
  const { attempt, isBusy, problem } = useAttempt();
  const answer = (approved: boolean) => attempt(() => answerApproval(sessionId, { id: approval.id, approved }));
  return (
    <section className="approval warning stack" role="alert">
      <h2 className="row toned">
        <ShieldAlert aria-hidden /> Safety check <span className="grow clip faint">{approval.code.replaceAll('_', ' ')}</span>
      </h2>
      <p className="prose">{approval.message}</p>
      <Problem>{problem}</Problem>
      <div className="row">
        <Button look="primary" disabled={isBusy} onClick={() => answer(true)}>
          Approve
        </Button>
        <Button disabled={isBusy} onClick={() => answer(false)}>
          Decline
        </Button>
      </div>
    </section>
  );
}
