import { createHash } from 'node:crypto';
import { valueAt } from '../../shared/collections.js';
import { lastWriteOf } from '../../shared/kube/managers.js';
import type { Workload } from '../../shared/workloads/types.js';
import { LAST_RELOADED } from './annotations.js';
import type { ConfigKind } from './rules.js';
import type { Config } from './state.js';

// Reloader restarts a workload by writing a hash of the changed object's data into the pod template. The hashes tell
// which changes it handled before it stopped.

const FIELD_MANAGER = 'Reloader';

/** Depending on Reloader's strategy, a hash is a variable's value or a part of an annotation. */
export function hashesIn({ spec: { template } }: Workload): string[] {
  const variables = template.spec.containers.flatMap(({ env = [] }) => env);
  return [
    ...variables.filter(({ name }) => name.startsWith('STAKATER_')).map(({ value }) => value),
    template.metadata?.annotations?.[LAST_RELOADED],
  ].filter((each) => each !== undefined);
}

function hashOf(kind: ConfigKind, { data, binaryData }: Config): string {
  const lines = Object.entries({ ...data, ...binaryData })
    .map(([key, value = '']) =>
      Buffer.concat([Buffer.from(`${key}=`), Buffer.from(value, kind === 'Secret' ? 'base64' : 'utf8')]),
    )
    .sort((a, b) => a.compare(b));
  const hash = createHash('sha1');
  for (const [index, line] of lines.entries()) hash.update(index > 0 ? ';' : '').update(line);
  return hash.digest('hex');
}

export function wasHandledByReloader(workload: Workload, kind: ConfigKind, object: Config): boolean {
  const hash = hashOf(kind, object);
  return hashesIn(workload).some((each) => each.includes(hash));
}

export function hasHashFor({ spec: { template } }: Workload, kind: ConfigKind, name: string): boolean {
  const variable = `STAKATER_${name.replace(/[^a-z\d]+/g, '_')}_${kind}`.toUpperCase();
  return (
    template.spec.containers.some(({ env = [] }) => env.some((each) => each.name === variable)) ||
    (template.metadata?.annotations?.[LAST_RELOADED] ?? '').includes(`"type":"${kind.toUpperCase()}","name":"${name}"`)
  );
}

/**
 * Whether the pods have the data that Reloader last hashed for this object. That holds if Reloader was the last to write
 * the pod template, and the object has not been recreated since.
 */
export function podsFollowHash(workload: Workload, kind: ConfigKind, { metadata }: Config): boolean {
  const hashedAt = workload.metadata.managedFields?.find(({ manager }) => manager === FIELD_MANAGER)?.time ?? '';
  return (
    hasHashFor(workload, kind, metadata.name) &&
    hashedAt >= lastWriteOf(workload, (fields) => Boolean(valueAt(fields, ['f:spec', 'f:template']))) &&
    hashedAt >= (metadata.creationTimestamp ?? '')
  );
}
