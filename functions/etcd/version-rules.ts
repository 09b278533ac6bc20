import type { Why } from '../../shared/engine/findings.js';
import { compareVersions } from '../../shared/versions.js';

/** From an earlier one, members that were removed long ago can come back, and cost the quorum. */
const BEFORE_3_6 = '3.5.26';

const minorOf = (version: string): number => Number(version.split('.')[1]);

/** `subject` says what is at `from`, as in "It runs". */
export function objectionToStep(subject: string, from: string, to: string): Why | undefined {
  if (compareVersions(to, from) < 0)
    return {
      reason: 'Downgrade',
      message: `${subject} ${from}, and is not taken back to ${to}. Set version to ${from} or later.`,
    };
  const via =
    minorOf(to) > minorOf(from) + 1
      ? `3.${minorOf(from) + 1}`
      : minorOf(to) === 6 && compareVersions(from, BEFORE_3_6) < 0 && `${BEFORE_3_6} or later`;
  if (via)
    return {
      reason: 'SkippedVersion',
      message: `${subject} ${from}, from which etcd cannot go straight to ${to}. Upgrade to ${via} first.`,
    };
  return undefined;
}
