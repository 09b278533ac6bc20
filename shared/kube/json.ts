import { randomUUID } from 'node:crypto';

// Kubernetes has 64-bit integers, which JSON.parse rounds. Here they travel through it as marked strings.

const MARK = randomUUID();
const MAY_HAVE_LONG_INTEGER = /[:,[]\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');

const isTooLong = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));

/** Gives a bigint for each integer that a number cannot hold. */
export function parseExactly<T>(text: string): T {
  if (!MAY_HAVE_LONG_INTEGER.test(text)) return JSON.parse(text) as T;
  const marked = text.replace(STRING_OR_NUMBER, (token) => (isTooLong(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  ) as T;
}

export function stringifyExactly(value: unknown): string {
  try {
    return JSON.stringify(value); // several times faster than with a replacer, and it throws at a bigint
  } catch {
    const mark = (_: string, part: unknown) => (typeof part === 'bigint' ? `${MARK}${part}` : part);
    return JSON.stringify(value, mark).replace(MARKED, '$1');
  }
}
