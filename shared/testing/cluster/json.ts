import { isRecord } from '../../collections.js';
import type { KubeObject } from '../../kube/objects.js';

export type Fields = Record<string, unknown>;

export interface StoredObject extends KubeObject {
  metadata: KubeObject['metadata'] & { deletionGracePeriodSeconds?: number };
  spec?: Fields;
  status?: Fields;
  [field: string]: unknown;
}

/** A Secret or a ConfigMap may have the key `__proto__`, which a plain assignment would lose. */
function assign(target: Fields, key: string, value: unknown): void {
  if (key !== '__proto__') target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** What JSON would carry of a value. The managers are half of an object's size and nobody changes them, so they are shared. */
export function copyOf<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if ('toJSON' in value) return JSON.parse(JSON.stringify(value)) as T;
  const copy: Fields = { ...(value as Fields) };
  for (const key in copy) {
    const part = copy[key];
    if (part === undefined) Reflect.deleteProperty(copy, key);
    else if (typeof part === 'object' && key !== 'managedFields') copy[key] = copyOf(part);
  }
  return copy as T;
}

/** Applies a JSON merge patch (RFC 7386). The result shares what is unchanged with `target`. */
export function merged(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const result: Fields = isRecord(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) Reflect.deleteProperty(result, key);
    else assign(result, key, merged(Object.hasOwn(result, key) ? result[key] : undefined, value));
  }
  return result;
}

const GO_MAPS = new Set([
  'labels',
  'annotations',
  'data',
  'binaryData',
  'nodeSelector',
  'matchLabels',
  'limits',
  'requests',
]);

const isOmitted = (key: string, value: unknown): boolean =>
  Array.isArray(value) ? value.length === 0 : GO_MAPS.has(key) && isRecord(value) && Object.keys(value).length === 0;

/** A copy with its keys in order and without nulls. A Go struct also leaves out its empty lists and maps. */
export function normalized<T>(value: T, isStruct: boolean): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((each: unknown) => normalized(each, isStruct)) as T;
  const result: Fields = {};
  for (const key of Object.keys(value).sort()) {
    const part = normalized((value as Fields)[key], isStruct);
    if (part !== null && part !== undefined && !(isStruct && isOmitted(key, part))) assign(result, key, part);
  }
  return result as T;
}

/** For values whose keys are in order, as `normalized` leaves them. */
export const isSame = (a: unknown, b: unknown): boolean =>
  a === b || (typeof a === 'object' && JSON.stringify(a) === JSON.stringify(b));
