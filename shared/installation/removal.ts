import { applicationSetOf, applicationSets } from '../gitops/application-set.js';
import { type OwnedSync, patchesFor, recordOf } from '../gitops/hold.js';
import type { Sync } from '../gitops/sync.js';
import { SYNC_TYPES, toolOf } from '../gitops/tools.js';
import * as builtins from '../kube/builtins.js';
import type { KubeClient } from '../kube/client.js';
import { ignoreNotFound } from '../kube/errors.js';
import { type KubeObject, type Manifest, type ObjectName, qualifiedName, type ResourceType } from '../kube/objects.js';
import { collect } from '../collections.js';
import {
  API_VERSION,
  CAPABILITY_LABEL,
  CLAIM_ANNOTATION,
  FINALIZER,
  GROUP,
  INSTALLED_LABEL,
  POLICY_LABEL,
  SYSTEM_NAMESPACE,
} from '../names.js';

// Removes Outrigger from a cluster, for the installer and for `outrigger uninstall`. Every step is idempotent.

const { admissionBindings, admissionPolicies, crds, namespaces } = builtins;

/** The types that may be deleted, in order. CRDs and the namespace hold data, so they are never deleted. */
export const REMOVABLE: ResourceType[] = [
  builtins.deployments,
  builtins.clusterRoleBindings,
  builtins.clusterRoles,
  admissionBindings,
  admissionPolicies,
  builtins.configMaps,
  builtins.networkPolicies,
  builtins.serviceAccounts,
];

export interface Change {
  description: string;
  make(): Promise<unknown>;
}

const nameOf = ({ kind }: { kind: string }, { metadata }: { metadata: ObjectName }): string =>
  `${kind}/${qualifiedName(metadata)}`;

const deletion = (kube: KubeClient, type: ResourceType, object: KubeObject): Change => ({
  description: `Delete ${nameOf(type, object)}`,
  make: () => kube.delete(type, object.metadata),
});

export async function* removalOfAllBut(kube: KubeClient, kept: Manifest[]): AsyncGenerator<Change> {
  const keys = new Set(kept.map((manifest) => nameOf(manifest, manifest)));
  for (const type of REMOVABLE)
    for await (const { items } of kube.metadataPages(type, {
      namespace: SYSTEM_NAMESPACE,
      labelSelector: INSTALLED_LABEL,
    }))
      for (const object of items) if (!keys.has(nameOf(type, object))) yield deletion(kube, type, object);
}

/** Outrigger's kinds in the cluster, whichever release installed them. Release 0.1.0 did not record the capability. */
export async function installedKinds(kube: KubeClient): Promise<(ResourceType & { capability?: string })[]> {
  const all = await collect(kube.list(crds, { labelSelector: INSTALLED_LABEL }));
  return all
    .filter(({ spec }) => spec.group === GROUP)
    .map(({ metadata, spec }) => ({
      apiVersion: API_VERSION,
      ...spec.names,
      namespaced: spec.scope === 'Namespaced',
      capability: metadata.labels?.[CAPABILITY_LABEL],
    }));
}

/** Deletes the admission policies, because nothing could update them once the functions are gone. */
async function* liftingOfPolicies(kube: KubeClient): AsyncGenerator<Change> {
  for (const type of [admissionBindings, admissionPolicies])
    for await (const object of kube.list(type, { labelSelector: POLICY_LABEL })) yield deletion(kube, type, object);
}

/** The syncs of whichever GitOps tools the cluster has. */
export async function* syncsIn(kube: KubeClient): AsyncGenerator<OwnedSync & { type: ResourceType<Sync> }> {
  for (const type of SYNC_TYPES)
    for (const sync of (await collect(kube.list(type)).catch(ignoreNotFound)) ?? []) {
      const ownerName = toolOf(sync).isOn(sync) ? undefined : applicationSetOf(sync);
      yield { type, sync, owner: ownerName && (await kube.get(applicationSets, ownerName)) };
    }
}

/** Ends each hold, whoever its holders are. */
async function* releaseOfSyncs(kube: KubeClient): AsyncGenerator<Change> {
  for await (const { type, sync, owner } of syncsIn(kube)) {
    const record = recordOf({ sync, owner });
    if (!record) continue;
    const { ofSync, ofOwner } = patchesFor({ sync, owner }, { ...record, holders: [] });
    yield {
      description: `Let go of the sync of ${nameOf(type, sync)}`,
      async make() {
        await kube.patch(type, sync.metadata, ofSync);
        if (owner && ofOwner) await kube.patch(applicationSets, owner.metadata, ofOwner);
      },
    };
  }
}

async function* releaseOfFinalizers(kube: KubeClient): AsyncGenerator<Change> {
  for (const type of await installedKinds(kube))
    for await (const { items } of kube.metadataPages(type))
      for (const object of items.filter(({ metadata }) => metadata.finalizers?.includes(FINALIZER))) {
        const finalizers = object.metadata.finalizers?.filter((name) => name !== FINALIZER);
        yield {
          description: `Release the finalizer of ${nameOf(type, object)}`,
          make: () => kube.patch(type, object.metadata, { metadata: { finalizers } }).catch(ignoreNotFound),
        };
      }
}

/** Each change is computed only after the earlier ones have been made. */
export async function* removalFrom(kube: KubeClient): AsyncGenerator<Change> {
  yield* removalOfAllBut(kube, []); // Remove the RBAC first, so that no function can recreate what is removed next.
  yield* liftingOfPolicies(kube);
  yield* releaseOfSyncs(kube);
  yield* releaseOfFinalizers(kube);
  const namespace = await kube.get(namespaces, { name: SYSTEM_NAMESPACE });
  if (namespace?.metadata.annotations?.[CLAIM_ANNOTATION])
    yield {
      description: `Remove the ownership annotation from the namespace ${SYSTEM_NAMESPACE}`,
      make: () =>
        kube.patch(namespaces, namespace.metadata, { metadata: { annotations: { [CLAIM_ANNOTATION]: null } } }),
    };
}
