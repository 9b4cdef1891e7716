import './chat.css';
import { Film } from 'lucide-react';
import useSWR from 'swr';
import { Link } from 'wouter';
import { sessionApi } from '../../api/client';
import { useFeed } from '../../api/feed';
import type { Message, MessageList, Session } from '../../api/types';
import { NEW_SANDBOX, runPath } from '../../app/paths';
import { Problem } from '../../ui/Placeholder';
import { DeleteButton } from '../DeleteButton';
import { didStart } from '../vocabulary';
import { ApprovalCard } from './ApprovalCard';
import { Composer } from './Composer';
import { MessageItem } from './MessageItem';

const NONE: Message[] = [];

export function Chat({ session }: { session: Session }) {
  const streamed = useFeed((feed) => feed.messages[session.id] ?? NONE);
  const stored = useSWR<MessageList, Error>(session.archived ? `${sessionApi(session.id)}/messages` : null);
  const messages = stored.data?.messages ?? streamed;
  const isWorking = ['running', 'stopping'].includes(session.state) && !session.approval;
  return (
    <section className="chat" aria-label="Chat">
      <div className="transcript" tabIndex={0} role="log" aria-label="Messages">
        <ol>
          {messages.map((message, index) => messages[index + 1]?.continues || <MessageItem key={message.id} message={message} />)}
          {isWorking && (
            <li className="row faint">
              <span className="spinner" /> {session.state === 'running' ? 'Working…' : 'Stopping…'}
            </li>
          )}
        </ol>
      </div>
      <footer className="stack">
        <Problem>{stored.error?.message}</Problem>
        {session.agent && !session.archived && !messages.some(({ role }) => role === 'user') && (
          <p className="chat-note">
            <strong>What should the agent do?</strong> You can stop it at any time, and use the screen yourself while it is idle.
          </p>
        )}
        {session.approval && <ApprovalCard key={session.approval.id} sessionId={session.id} approval={session.approval} />}
        {session.archived ? (
          <Archived session={session} />
        ) : session.agent ? (
          <Composer session={session} model={session.agent.model} />
        ) : (
          <ByHand />
        )}
      </footer>
    </section>
  );
}

function Archived({ session }: { session: Session }) {
  const hasRun = didStart(session);
  return (
    <div className="chat-note stack">
      <p>
        <strong>This sandbox is archived.</strong> {hasRun && 'Open its timeline to replay, check, fork or export it.'}
      </p>
      <div className="row">
        {hasRun ? (
          <Link className="button primary" href={runPath(session.id)}>
            <Film aria-hidden /> Open the timeline
          </Link>
        ) : (
          <Link className="button primary" href={NEW_SANDBOX}>
            Start another
          </Link>
        )}
        <span className="grow" />
        <DeleteButton session={session} />
      </div>
    </div>
  );
}

function ByHand() {
  return (
    <p className="chat-note">
      <strong>You are recording by hand.</strong> Click and type on the screen, then close the tab to finish. There is no agent,
      as the server has no model's key.
    </p>
  );
}
