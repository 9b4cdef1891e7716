import type { Comparison } from '../api/types';
import { shortId } from '../ui/format';

/** The shortest names that tell the two runs apart. */
export function sideNames({ left, right }: Comparison): [string, string] {
  if (left.name !== right.name) return [left.name, right.name];
  if (left.kind !== right.kind) return [left.kind, right.kind];
  return [shortId(left.id), shortId(right.id)];
}
