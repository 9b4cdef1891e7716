import { CircleAlert } from 'lucide-react';
import { memo } from 'react';
import { Link } from 'wouter';
import type { Message } from '../../api/types';
import { runPath, stepPath } from '../../app/paths';
import { ModelText } from '../../ui/ModelText';

const SPEAKERS = { user: 'You', assistant: 'Agent', system: 'reenact' };

export const MessageItem = memo(function MessageItem({ message }: { message: Message }) {
  const { kind, role, content, step, sessionId } = message;
  if (kind === 'action' && step !== null) {
    return (
      <li className="message action">
        {/* The timeline is the keyboard's way through the steps. */}
        <Link href={stepPath(runPath(sessionId), step)} title="Show this step in the timeline" tabIndex={-1}>
          <span className="step-number">{step}</span>
          <span className="grow sentence">{content}</span>
          {role === 'user' && <span className="badge">you</span>}
        </Link>
      </li>
    );
  }
  return (
    <li className={`message ${kind} ${role} ${kind === 'error' ? 'notice bad' : ''}`}>
      {kind === 'error' && <CircleAlert aria-hidden />}
      <span className="spoken">{SPEAKERS[role]}: </span>
      <p className={role === 'system' ? 'prose sentence' : 'prose'}>
        {role === 'assistant' ? <ModelText text={content} /> : content}
      </p>
    </li>
  );
});
