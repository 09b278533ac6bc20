import { isRecord } from '../collections.js';

// Sets of fields as managedFields spells them: "f:name" is a field, "k:{…}" a list's item by its keys, "v:…" an item by
// its value, and "." the enclosing field itself. A field with no parts is an empty set.

export interface FieldSet {
  [member: string]: FieldSet;
}

export const isEmpty = (set: FieldSet): boolean => Object.keys(set).length === 0;

/** Keeps the fields for which `keep` holds, given whether `other` has them too. */
function filtered(set: FieldSet, other: FieldSet | undefined, keep: (isInOther: boolean) => boolean): FieldSet {
  const entries = Object.entries(set).flatMap(([member, parts]) => {
    const others = other?.[member];
    const rest = filtered(parts, others, keep);
    return (isEmpty(parts) ? keep(others !== undefined) : !isEmpty(rest)) ? [[member, rest] as const] : [];
  });
  return Object.fromEntries(entries);
}

export const difference = (set: FieldSet, other?: FieldSet): FieldSet => filtered(set, other, (isIn) => !isIn);

export const intersection = (set: FieldSet, other?: FieldSet): FieldSet => filtered(set, other, (isIn) => isIn);

export const union = (a: FieldSet = {}, b: FieldSet = {}): FieldSet =>
  Object.fromEntries(Object.keys({ ...a, ...b }).map((member) => [member, union(a[member], b[member])]));

/** A manifest may leave out a key that has a default, such as a port's protocol. */
const hasKeys = (item: unknown, keys: Record<string, unknown>): boolean =>
  isRecord(item) &&
  Object.keys(keys).some((key) => key in item) &&
  Object.entries(keys).every(([key, value]) => (item[key] ?? value) === value);

/** Gives `target` with the fields in `set` copied from `source`. */
export function copyFields(set: FieldSet, source: unknown, target: unknown): unknown {
  if (isEmpty(set)) return source;
  const members = Object.entries(set).filter(([member]) => member !== '.');
  if (isRecord(source)) {
    const copy = isRecord(target) ? { ...target } : {};
    for (const [member, parts] of members) {
      const name = member.slice(2);
      if (name in source) copy[name] = copyFields(parts, source[name], copy[name]);
    }
    return copy;
  }
  if (!Array.isArray(source)) return source;
  const items: unknown[] = Array.isArray(target) ? [...(target as unknown[])] : [];
  for (const [member, parts] of members) {
    const identity: unknown = JSON.parse(member.slice(2));
    const isIt = (item: unknown) => (isRecord(identity) ? hasKeys(item, identity) : item === identity);
    const [item, index] = [source.find(isIt) as unknown, items.findIndex(isIt)];
    if (item !== undefined) items[index < 0 ? items.length : index] = copyFields(parts, item, items[index] ?? identity);
  }
  return items;
}
