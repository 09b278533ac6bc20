import { CST, Lexer } from 'yaml';
import { isRecord } from '../collections.js';

// A parsed value takes about 500 bytes however short it is, and resolving an alias walks its document. A small file can
// therefore take minutes or gigabytes, so these are counted before it is parsed.

export interface Limits {
  /** In one document. The largest CRDs have about 50,000. */
  values: number;
  aliases: number;
}

/** Real manifests have more characters than this for each token, also as JSON with no spaces. */
const CHARACTERS_PER_TOKEN = 4;
const FEWEST_TOKENS_REFUSED = 1_500_000;

const COUNTED = new Set([
  'scalar',
  'single-quoted-scalar',
  'double-quoted-scalar',
  'flow-seq-start',
  'flow-map-start',
  'seq-item-ind',

  'explicit-key-ind',
]);

const CLOSING = new Set(['comma', 'flow-seq-end', 'flow-map-end']);

/** Says which limit the text exceeds, and at which offset. */
export function excessIn(text: string, limits: Limits): { problem: string; offset: number } | undefined {
  const maxTokens = Math.max(FEWEST_TOKENS_REFUSED, text.length / CHARACTERS_PER_TOKEN);
  let [tokens, values, aliases, offset, isScalar, hasValue] = [0, 0, 0, 0, false, false];
  for (const token of new Lexer().lex(text)) {
    // The token after a scalar's marker is its text, whatever that looks like.
    const type: string | null = isScalar ? null : CST.tokenType(token);
    isScalar = type === 'scalar';
    if (!isScalar && type !== 'doc-mode' && type !== 'flow-error-end') offset += token.length;
    if (++tokens > maxTokens)
      return { offset, problem: 'The file has too many short values or empty lines. Split it.' };
    if (type === 'doc-start') [values, aliases] = [0, 0];
    // A comma or a closing bracket with no value before it costs as much as a value, since it may be an error.
    const isCounted = COUNTED.has(type ?? '') || (CLOSING.has(type ?? '') && !hasValue);
    hasValue = COUNTED.has(type ?? '') || (hasValue && !CLOSING.has(type ?? ''));
    if (isCounted && ++values > limits.values)
      return {
        offset,
        problem: `One document has more than ${limits.values.toLocaleString('en-US')} values. Split it.`,
      };
    if (type === 'alias' && ++aliases > limits.aliases)
      return { offset, problem: `One document uses anchors more than ${limits.aliases} times. Write the values out.` };
  }
  return undefined;
}

/** About how long a value is once each alias is a copy. It is infinite for one that contains itself. */
export function expandedSizeOf(value: unknown, known = new Map<unknown, number>()): number {
  if (typeof value === 'string') return value.length + 2;
  if (!isRecord(value) && !Array.isArray(value)) return 4;
  const size = known.get(value);
  if (size !== undefined) return size;
  known.set(value, Infinity);
  let total = 2;
  for (const [key, part] of Object.entries(value))
    total += (Array.isArray(value) ? 1 : key.length) + expandedSizeOf(part, known);
  known.set(value, total);
  return total;
}
