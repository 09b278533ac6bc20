import { keyOf } from '../../../shared/kube/objects.js';
import {
  defineReconciler,
  type Kind,
  type ObserveContext,
  type Readers,
  type Reconciler,
} from '../../../shared/sdk/core.js';
import type { IssuerClients, ReadClients } from '../clients.js';
import { rolloverPhaseOf } from './authority.js';
import { bundleSource, isBundleOf } from './bundle.js';
import { decideIssuer } from './decide.js';
import type { CAKeyStoreReader } from './key-store.js';
import type { Issuer, IssuerStatus } from './kinds.js';
import { observeRemote } from './remote.js';
import { areUnchanged, observeConsumers } from './rollover/consumers.js';
import { rolloverReasonOf, waitIdOf } from './rollover/decide.js';
import { routeSource } from './routes/source.js';
import { observeMaterial } from './signer.js';
import { type IssuerObservation, type IssuerState, issuerStateSchema } from './state.js';

async function observe(
  issuer: Issuer,
  { read, clients, state, now }: ObserveContext<IssuerState, IssuerClients>,
): Promise<IssuerObservation> {
  const {
    metadata,
    spec: { managedCA, trustBundle },
  } = issuer;
  const signing = await observeSigning(issuer, read, clients.keyStore);
  const { material } = signing;
  const sharing =
    material.source === 'keyStore' && managedCA?.shared
      ? await observeSharing(material.id, issuer, read, clients)
      : undefined;
  if (metadata.deletionTimestamp) return { material, sharing };

  const [remote, [bundles], [routed]] = await Promise.all([
    observeRemote(issuer, read, clients),
    read.follow(bundleSource, trustBundle ? [trustBundle.configMapName] : []).then((found) => found.values()),
    read.follow(routeSource, [keyOf({ kind: issuer.kind, ...metadata })]).then((found) => found.values()),
  ]);
  const files = material.source === 'keyStore' && typeof material.files !== 'string' ? material.files : undefined;
  const isRolloverActive =
    files && managedCA && (rolloverPhaseOf(files) ?? rolloverReasonOf(files, managedCA, read.requests.renew));
  const { wait } = state ?? {};
  const isWaitValid = files && wait?.of === waitIdOf(files, issuer) && wait.until > now.getTime();
  const isStillWaiting = isWaitValid && (await areUnchanged(wait.versions, read));
  const own = bundles?.configMaps.filter((each) => isBundleOf(issuer, each)) ?? [];
  return {
    ...signing,
    sharing,
    remote,
    bundles,
    routed,
    isStillWaiting,
    consumers: isRolloverActive && !isStillWaiting ? await observeConsumers(issuer, own, read) : undefined,
  };
}

export const issuerReconciler = (kind: Kind<Issuer['spec'], IssuerStatus>): Reconciler =>
  defineReconciler({
    kind,
    state: issuerStateSchema,
    observe,
    decide: decideIssuer,
    needsCleanUp: ({ spec }) => spec.managedCA?.shared !== undefined,
  });

async function observeSigning(issuer: Issuer, read: Readers, keyStore: CAKeyStoreReader): Promise<IssuerObservation> {
  const material = await observeMaterial(issuer, read, keyStore);
  const { predecessor } = read.cluster;
  if (!predecessor || material.source !== 'keyStore' || material.files !== 'absent') return { material };
  const id = keyStore.idOf(predecessor, issuer.metadata, issuer.spec.managedCA?.shared);
  const files = await keyStore.read(id);
  // The predecessor's secret can still be restored, so report its deletion on this issuer and do not create a new root.
  if (files === 'deleted') return { material: { source: 'keyStore', id, files }, isPredecessors: true };
  return { material, predecessorCA: files === 'absent' ? undefined : files };
}

/** A cluster that has left the settings is not waited for. */
async function observeSharing(
  id: string,
  { metadata }: Issuer,
  { cluster }: Readers,
  { ledger, clusters }: ReadClients,
) {
  const members = Object.entries(await ledger.members(id)).filter(([member]) =>
    clusters.includes(member.split('/')[0] ?? ''),
  );
  return { self: `${cluster.alias}/${metadata.name}`, members: Object.fromEntries(members) };
}
