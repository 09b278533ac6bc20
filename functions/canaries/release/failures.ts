import { GROUP } from '../../../shared/names.js';
import type { Canary } from '../kind.js';
import type { Memo } from './state.js';

/** The releases that failed. A backup keeps an annotation, so a restored Canary does not try them again. */
const FAILED_ANNOTATION = `${GROUP}/failed-releases`;

export const annotationsFor = ({ failed = [] }: Memo): Record<string, string | null> => ({
  [FAILED_ANNOTATION]: failed.map(({ release }) => release).join() || null,
});

/** The state that a Canary begins with. */
export function initialMemoOf({ metadata }: Canary): Memo {
  const failed = (metadata.annotations?.[FAILED_ANNOTATION]?.split(',') ?? []).slice(-20).flatMap((release) => {
    const [, revision] = /^(\w{1,64})-\d{1,9}$/.exec(release) ?? [];
    return revision ? [{ release, revision, message: 'It failed before this Canary was restored.' }] : [];
  });
  return failed.length > 0 ? { failed } : {};
}
