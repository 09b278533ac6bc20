import type { Kind } from './engine/kind.js';
import { GROUP } from './names.js';

/** By its name, its plural or its short name, in any case; and with the group, as `kubectl get -o name` prints it. */
export const goesBy = ({ kind, plural, shortName }: Kind, word: string): boolean =>
  [kind.toLowerCase(), plural, shortName].some((name) => [name, `${name}.${GROUP}`].includes(word.toLowerCase()));
