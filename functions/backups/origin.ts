import type { Origin } from '../../shared/backups/layout.js';
import type { Reader } from '../../shared/engine/clients.js';
import { namespaces } from '../../shared/kube/builtins.js';
import type { KubeObject } from '../../shared/kube/objects.js';
import type { ClusterEntry } from '../../shared/lambda/deployment.js';
import type { Tenure } from '../../shared/tenure.js';

export const originOf = ({ metadata }: KubeObject, { cluster }: Pick<Reader, 'cluster'>): Origin => ({
  cluster: cluster.alias,
  namespace: metadata.namespace ?? '',
  name: metadata.name,
});

/** It differs between a cluster and one that has replaced it under the same name. */
export async function clusterIdOf(read: Pick<Reader, 'getUntracked'>): Promise<string> {
  const namespace = await read.getUntracked(namespaces, { name: 'kube-system' });
  if (!namespace) throw new Error('The cluster has no namespace kube-system');
  return namespace.metadata.uid;
}

/** Why a backup is not this namespace's, if so. Naming a `predecessor` passes on all of that cluster's. */
export function objectionToBackup(
  backup: Origin & { namespaceUid?: string; startedAt?: string },
  { alias }: ClusterEntry,
  tenure: Tenure,
): string | undefined {
  const made = { by: backup.namespaceUid, at: Date.parse(backup.startedAt ?? '') || 0 };
  return backup.cluster === alias ? tenure.objectionTo(`The backup ${backup.name}`, made) : undefined;
}
