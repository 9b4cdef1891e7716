const WHOLE = new Intl.NumberFormat('en');
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const whole = (value: number) => WHOLE.format(value);
export const count = (value: number, noun: string) => `${whole(value)} ${noun}${value === 1 ? '' : 's'}`;
export const date = (time: string | number) => DATE.format(new Date(time));
export const dollars = (usd: number) => `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
export const shortId = (id: string) => id.slice(0, 8);

export function duration(ms: number) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.floor(ms / 1000) % 60;
  return `${whole(Math.floor(ms / 60_000))} min${seconds ? ` ${seconds} s` : ''}`;
}

export function size(bytes: number) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Lays out JSON with its numbers as they were written, and leaves any other text as it is. */
export function indented(text: string) {
  const { rawJSON } = JSON as JSON & { rawJSON: (source?: string) => unknown };
  const exactly = (_key: string, value: unknown, token?: { source?: string }) =>
    typeof value === 'number' ? rawJSON(token?.source) : value;
  try {
    return JSON.stringify(JSON.parse(text, exactly), null, 2);
  } catch {
    return text;
  }
}
