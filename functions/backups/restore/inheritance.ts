import { unique } from '../../../shared/collections.js';
import { namespaces } from '../../../shared/kube/builtins.js';
import { isSameType } from '../../../shared/kube/discovery.js';
import type { ResourceType } from '../../../shared/kube/objects.js';
import { inheritedBy, INHERITS_ANNOTATION } from '../../../shared/tenure.js';
import { clusterIssuers, issuers, RESTORED_ROOT_ANNOTATION } from '../../certificates/definition.js';
import { without } from './clean.js';
import type { Job } from './job.js';
import type { AnyObject, Item, Wanted } from './shapes.js';

// What a restored object takes over from its original, outside the cluster.

const MAX_INHERITED = 100;

const uidsOf = (original: AnyObject): string[] => [...inheritedBy(original), original.metadata.uid];

function annotated(wanted: Wanted, key: string, value: string | undefined): Wanted {
  const others = without(wanted.metadata.annotations, key);
  return { ...wanted, metadata: { ...wanted.metadata, annotations: value ? { ...others, [key]: value } : others } };
}

/** A namespace gets its original's things in AWS, and an issuer learns that it had a root, so that it makes no new one. */
export function inheriting(type: ResourceType, original: AnyObject, wanted: Wanted): Wanted {
  if (isSameType(type, namespaces)) {
    const isCopy = wanted.metadata.name !== original.metadata.name;
    return annotated(wanted, INHERITS_ANNOTATION, isCopy ? undefined : uidsOf(original).slice(-MAX_INHERITED).join());
  }
  if (!isSameType(type, issuers) && !isSameType(type, clusterIssuers)) return wanted;
  const { secretId } = (original.status ?? {}) as { secretId?: string };
  return secretId ? annotated(wanted, RESTORED_ROOT_ANNOTATION, secretId) : wanted;
}

export const isRestoredIssuer = ({ kind, metadata }: Wanted): boolean =>
  [issuers.kind, clusterIssuers.kind].includes(kind) && metadata.annotations?.[RESTORED_ROOT_ANNOTATION] !== undefined;

/** The same for a namespace that has been recreated before the restore, as a GitOps tool does. */
export async function passOn(
  { type, original }: Item,
  existing: AnyObject,
  { order, destination }: Job,
): Promise<void> {
  const { name, uid } = existing.metadata;
  if (!isSameType(type, namespaces) || order.dryRun || name !== original.metadata.name || uid === original.metadata.uid)
    return;
  const present = inheritedBy(existing);
  const uids = unique([...present, ...uidsOf(original)]);
  if (uids.length > present.length)
    await destination.updater.patch(type, existing.metadata, {
      metadata: { annotations: { [INHERITS_ANNOTATION]: uids.join() } },
    });
}
