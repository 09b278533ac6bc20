import { CA_PREFIX, isGranted, isOwn, ownerOf, type Tenant } from '../../../shared/ownership.js';
import { refuse } from '../refusal.js';
import type { Find } from '../secret/spec.js';

// A store without credentials may search by name only among names that are all its namespace's. That is decided from the
// query and the grants alone. If it depended on what matches, a tenant could spell out other tenants' names, one query at
// a time. It may search by tags if everything with exactly those tags is its namespace's, whatever the name and the path.

/** An escape or a character class, inside which a parenthesis or a bar has no meaning. */
const ESCAPE_OR_CLASS = /\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]/gs;

function hasOuterAlternative(pattern: string): boolean {
  let depth = 0;
  for (const character of pattern.replace(ESCAPE_OR_CLASS, '')) {
    if (character === '|' && depth === 0) return true;
    depth += Number(character === '(') - Number(character === ')');
  }
  return false;
}

/** Text that every match of a Go regular expression starts with, such as `prod/` for `^prod/.*-db$`. */
export function fixedStartOf(pattern: string): string {
  if (pattern.includes('\\Q') || hasOuterAlternative(pattern)) return '';
  // A character does not count if a repetition can leave it out. Flags can stand between the two.
  const [, start = ''] = /^(?:\^|\\A)((?:(?:[-\w/=@]|\\[-./+=@_])(?!(?:\(\?[-\w]*\))*\+?[?*{]))*)/.exec(pattern) ?? [];
  return start.replaceAll('\\', '');
}

/** No name or grant has this character, so only a pattern that ends in `*` matches a text that ends in it. */
const ANY_REST = '\0';

async function ownsAllBelow(tenant: Tenant, sort: 'secrets' | 'parameters', start: string): Promise<boolean> {
  if (sort === 'parameters') {
    const path = start.replace(/^\//, '') + ANY_REST;
    return isGranted(tenant, sort, `/${path}`) || isOwn(tenant, sort, path);
  }
  // Secrets Manager reads a filter that starts with "!" as a negation.
  const reachesFurther = start.startsWith('!') || CA_PREFIX.startsWith(start) || start.startsWith(CA_PREFIX);
  return !reachesFurther && isOwn(tenant, sort, start + ANY_REST);
}

/** Returns what keeps the search within the namespace. If that is its tags, the caller must check all that has them. */
export async function checkScope(
  tenant: Tenant,
  sort: 'secrets' | 'parameters',
  { path = '', name, tags = {} }: Find,
): Promise<'names' | 'tags'> {
  // A path is a folder in Parameter Store, and any start of a name in Secrets Manager.
  const [root, below] = sort === 'parameters' ? ['/', path.replace(/\/?$/, '/')] : ['', path];
  for (const start of [below, fixedStartOf(name?.regexp ?? '')])
    if (await ownsAllBelow(tenant, sort, start)) return 'names';
  // Parameter Store ignores the tags beside a name. An empty or negated filter does not stand for one exact tag.
  const words = sort === 'parameters' && name ? [] : Object.entries(tags).flat();
  if (words.length > 0 && words.every((word) => /^[^!]/.test(word))) return 'tags';
  return refuse(
    `the store has no credentials of its own, and the find could match ${sort} that are not this namespace's. Set its path to ${root}outrigger/${ownerOf(tenant)}/ or to a prefix that the cluster's grants.${sort} has with a *, or give the store auth or a role`,
  );
}

export const refuseSharedTags = (sort: 'secrets' | 'parameters'): never =>
  refuse(
    `the store has no credentials of its own, and some ${sort} with these tags are not this namespace's. Add a tag or a path that only its own have, or ask the platform team for them in the cluster's grants.${sort}`,
  );

/** Within the scope, a match can still be left from an earlier namespace of the same name. */
export const refuseEarlier = (sort: 'secrets' | 'parameters'): never =>
  refuse(
    `the find matches ${sort} that may belong to an earlier namespace of this name. Ask the platform team for them in the cluster's grants.${sort}, or narrow the find`,
  );
