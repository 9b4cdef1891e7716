import type { Verdict } from '../api/types';

export const VERDICTS: Record<Verdict, string> = {
  identical: 'Every pixel and every other signal is equal.',
  equivalent: 'The only differences are excused, and each is listed.',
  changed: 'The actions ran, and something differs.',
  failed: 'An action could not run.',
  skipped: 'An earlier step failed.',
};
