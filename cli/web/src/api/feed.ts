// The visitor's sessions, messages and jobs, as the server's event stream tells them.

import { useSyncExternalStore } from 'react';
import type { Job, Message, ServerEvent, Session } from './types';

const RECONNECT_MS = 1000;
const FOLLOWED: ServerEvent['type'][] = ['hello', 'session.upsert', 'session.deleted', 'message.created', 'job.upsert'];

interface Feed {
  connection: 'opening' | 'open' | 'lost';
  sessions: Session[];
  /** By session. */
  messages: Record<string, Message[]>;
  jobs: Job[];
}

let feed: Feed = { connection: 'opening', sessions: [], messages: {}, jobs: [] };
const listeners = new Set<() => void>();

function update(change: Partial<Feed>) {
  feed = { ...feed, ...change };
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** `select` must return a part of the feed, not a copy. */
export const useFeed = <Part>(select: (feed: Feed) => Part) => useSyncExternalStore(subscribe, () => select(feed));

function upserted<Item extends { id: string | number }>(items: Item[], item: Item) {
  const at = items.findIndex(({ id }) => id === item.id);
  return at < 0 ? [...items, item] : items.with(at, item);
}

function changeFor(event: ServerEvent): Partial<Feed> {
  switch (event.type) {
    case 'hello':
      return { connection: 'open', sessions: event.sessions, jobs: event.jobs };
    case 'session.upsert':
      return { sessions: upserted(feed.sessions, event.session) };
    case 'session.deleted':
      return { sessions: feed.sessions.filter(({ id }) => id !== event.sessionId) };
    case 'message.created': {
      const { sessionId } = event.message;
      return { messages: { ...feed.messages, [sessionId]: upserted(feed.messages[sessionId] ?? [], event.message) } };
    }
    case 'job.upsert':
      return { jobs: upserted(feed.jobs, event.job) };
    default:
      return {};
  }
}

/** Takes a new session from a reply, unless the stream was faster and so knows better. */
export function adopt(session: Session) {
  if (!feed.sessions.some(({ id }) => id === session.id)) update({ sessions: [...feed.sessions, session] });
}

/** Follows the stream until the returned function is called. Each connection begins with all that was missed. */
export function follow(onRestored: () => void) {
  let source: EventSource | undefined;
  let retry: number | undefined;

  function disconnect() {
    clearTimeout(retry);
    source?.close();
  }

  function connect() {
    disconnect();
    // A browser has six connections to a server for all its tabs, so a hidden tab gives its one up.
    if (document.hidden) return;
    source = new EventSource('/api/events');
    for (const type of FOLLOWED)
      source.addEventListener(type, ({ data }: MessageEvent<string>) => update(changeFor(JSON.parse(data))));
    source.onopen = () => feed.connection === 'lost' && onRestored();
    source.onerror = () => {
      update({ connection: 'lost' });
      // The browser reconnects by itself, except after an error status.
      if (source?.readyState === EventSource.CLOSED) retry = window.setTimeout(connect, RECONNECT_MS);
    };
  }

  connect();
  document.addEventListener('visibilitychange', connect);
  return () => {
    document.removeEventListener('visibilitychange', connect);
    disconnect();
  };
}
