import { Cloud, Globe, type LucideIcon, Monitor } from 'lucide-react';
import type { SandboxKind, Session, SessionState } from '../api/types';

export const KINDS: Record<SandboxKind, { label: string; detail: string; icon: LucideIcon }> = {
  browser: { label: 'Browser', detail: 'A fresh Chromium', icon: Globe },
  local_desktop: { label: 'Desktop', detail: 'On this server', icon: Monitor },
  tensorlake_desktop: { label: 'Cloud desktop', detail: 'At Tensorlake', icon: Cloud },
};

export const STATES: Record<SessionState, { label: string; tone: string; isBusy?: boolean }> = {
  pending: { label: 'Sandbox booting', tone: 'warning', isBusy: true },
  ready: { label: 'Ready', tone: 'good' },
  running: { label: 'Running', tone: 'active', isBusy: true },
  stopping: { label: 'Stopping', tone: 'warning', isBusy: true },
  terminated: { label: 'Archived', tone: 'skipped' },
  error: { label: 'Error', tone: 'bad' },
};

/** A page that does not open is a step too. */
export const didStart = ({ steps, error }: Session) => steps > (error ? 1 : 0);
