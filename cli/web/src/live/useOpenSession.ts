import { useLocation } from 'wouter';
import { adopt } from '../api/feed';
import type { SessionReply } from '../api/types';
import { sessionPath } from '../app/paths';

/** Returns a function that goes to a session that has just been made. */
export function useOpenSession() {
  const [, navigate] = useLocation();
  return ({ session }: SessionReply) => {
    adopt(session);
    navigate(sessionPath(session.id));
  };
}
