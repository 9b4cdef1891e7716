// The server's routes. docs/web-app.md describes them.

import type { Answer, JobReply, NewFork, NewJob, NewSession, Refusal, SessionReply } from './types';

async function request<Reply>(method: string, path: string, body?: object): Promise<Reply> {
  const content = body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...content }).catch(() => {
    throw new Error('The server does not answer. Check that it is still running.');
  });
  const reply: unknown = await response.json().catch(() => undefined);
  if (!response.ok)
    throw new Error((reply as Refusal | undefined)?.message ?? `The server answered with status ${response.status}.`);
  return reply as Reply;
}

export const get = <Reply>(path: string) => request<Reply>('GET', path);

const part = encodeURIComponent;
export const sessionApi = (id: string) => `/api/sessions/${part(id)}`;
export const runApi = (id: string) => `/api/runs/${part(id)}`;
export const comparisonApi = (left: string, right: string) => `/api/compare/${part(left)}/${part(right)}`;
export const frameUrl = (run: string, frame: string) => `${runApi(run)}/frames/${frame}`;
export const thumbnailUrl = (run: string, frame: string) => `${runApi(run)}/thumbnails/${frame}`;

export const createSession = (session: NewSession) => request<SessionReply>('POST', '/api/sessions', session);
export const sendMessage = (id: string, content: string) => request('POST', `${sessionApi(id)}/messages`, { content });
export const stopAgent = (id: string) => request('POST', `${sessionApi(id)}/stop`);
export const answerApproval = (id: string, answer: Answer) => request('POST', `${sessionApi(id)}/approval`, answer);
export const archiveSession = (id: string) => request('DELETE', sessionApi(id));
export const deleteSession = (id: string) => request('DELETE', `${sessionApi(id)}/permanent`);

export const renameRun = (id: string, name: string) => request('POST', `${runApi(id)}/name`, { name });
export const forkRun = (id: string, fork: NewFork) => request<SessionReply>('POST', `${runApi(id)}/fork`, fork);
export const startJob = (run: string, job: NewJob) => request<JobReply>('POST', `${runApi(run)}/jobs`, job);
export const cancelJob = (id: string) => request('DELETE', `/api/jobs/${part(id)}`);
