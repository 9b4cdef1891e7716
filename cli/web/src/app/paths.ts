// The app's own addresses. App.tsx routes them.

export const NEW_SANDBOX = '/';
export const ARCHIVE = '/archive';
export const RUNS = '/runs';
export const sessionPath = (id: string) => `/sessions/${id}`;
export const runPath = (id: string) => `/runs/${id}`;
export const comparisonPath = (left: string, right: string) => `${runPath(left)}/compare/${right}`;
/** `base` is the path of a run or a comparison. */
export const stepPath = (base: string, step: number) => `${base}/steps/${step}`;
