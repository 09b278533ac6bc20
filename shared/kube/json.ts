import { isInteger, parse, stringify } from 'lossless-json';

// Kubernetes has 64-bit integers, which JSON.parse rounds. Node's own functions are several times faster, so they
// handle every document that has no such integer.

const MAY_HAVE_LONG_INTEGER = /[:,[]\s*-?\d{16}/;

const parseNumber = (text: string): number | bigint =>
  isInteger(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);

/** Gives a bigint for each integer that a number cannot hold. */
export const parseExactly = <T>(text: string): T =>
  (MAY_HAVE_LONG_INTEGER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text)) as T;

export function stringifyExactly(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringify(value) ?? ''; // JSON.stringify throws at a bigint
  }
}
