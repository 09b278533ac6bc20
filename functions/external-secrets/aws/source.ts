import { mapConcurrently } from '../../../shared/collections.js';
import { type Bytes, bytesOf } from '../go/bytes.js';
import { toJson } from '../go/json.js';
import { Regexp } from '../go/regexp.js';
import { Dict } from '../go/values.js';
import { refuse } from '../refusal.js';
import type { Find, RemoteRef } from '../secret/spec.js';

export type Found = Map<Bytes, Bytes>;

/** Secrets Manager or Parameter Store, as one store reaches it. */
export interface SecretSource {
  /** Returns undefined if the secret does not exist. */
  get(reference: RemoteRef): Promise<Bytes | undefined>;
  find(query: Find): Promise<Found>;
}

/** Each match costs a call, and one refresh must fit into one invocation. */
const MAX_MATCHES = 1000;

export const tagsAsJson = (tags: Iterable<[string, string]>): Bytes =>
  toJson(new Dict([...tags].map(([key, value]) => [bytesOf(key), bytesOf(value)])));

export function named<T>(items: T[], { name }: Find, nameOf: (item: T) => string): T[] {
  const pattern = Regexp.of(name?.regexp ?? '');
  return items.filter((item) => pattern.test(nameOf(item)));
}

export async function valuesOf(names: string[], read: (name: string) => Promise<Bytes | undefined>): Promise<Found> {
  if (names.length > MAX_MATCHES) refuse(`more than ${MAX_MATCHES} secrets match. Narrow the search`);
  const values = await mapConcurrently(names, 8, read);
  return new Map(names.flatMap((name, index) => (values[index] === undefined ? [] : [[name, values[index]]])));
}
