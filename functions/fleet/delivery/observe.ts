import { judge } from '../../../shared/checks/judge.js';
import { mapConcurrently, unique } from '../../../shared/collections.js';
import { UserError } from '../../../shared/errors.js';
import { ignoreNotFound } from '../../../shared/kube/errors.js';
import { type Manifest, type ResourceType, rootOf } from '../../../shared/kube/objects.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import type { ObserveContext, Reader } from '../../../shared/sdk/core.js';
import type { FleetClients } from '../clients.js';
import { USERS } from '../names.js';
import { identityOf, render } from '../revision.js';
import { sourcesOf } from '../sources.js';
import type { FleetDelivery } from './kind.js';
import type { DeliveryState, Item, Observation } from './state.js';

async function typesIn(apiVersion: string, read: Reader): Promise<ResourceType[]> {
  if (!/^([a-z0-9][-a-z0-9.]*\/)?[a-z0-9]+$/.test(apiVersion)) return [];
  const list = await read
    .fetch<{ resources: { name: string; kind: string; namespaced: boolean }[] }>({ path: rootOf({ apiVersion }) })
    .catch(ignoreNotFound);
  return (list?.resources ?? [])
    .filter(({ name }) => !name.includes('/'))
    .map(({ name: plural, kind, namespaced }) => ({ apiVersion, kind, plural, namespaced }));
}

async function itemsOf(manifests: Manifest[], defaultNamespace: string, read: Reader): Promise<Item[]> {
  const versions = unique(manifests.map(({ apiVersion }) => apiVersion));
  const types = (await Promise.all(versions.map((each) => typesIn(each, read)))).flat();
  return mapConcurrently(manifests, 8, async (given) => {
    const type = types.find(({ apiVersion, kind }) => apiVersion === given.apiVersion && kind === given.kind);
    const namespace = type?.namespaced ? given.metadata.namespace || defaultNamespace : undefined;
    const manifest = type ? { ...given, metadata: { ...given.metadata, namespace } } : given;
    return {
      identity: identityOf(manifest),
      manifest,
      type,
      live: type && (await read.getUntracked(type, manifest.metadata)),
    };
  });
}

export async function observeDelivery(
  { metadata }: FleetDelivery,
  { read, clients, state = {} }: ObserveContext<DeliveryState, FleetClients>,
): Promise<Observation> {
  const { name, namespace } = metadata;
  const order = namespace === SYSTEM_NAMESPACE ? await read.followOne(sourcesOf(clients).order, name) : undefined;
  if (!order) return {};
  const trial = state.trial?.order === order.id ? state.trial : undefined;
  // If this order's checks have failed, the cluster goes back to the last good revision, if it has one.
  const id = (trial?.failure && state.good) || order.revision;
  const revision = await clients.revisions.get(name, id).catch(async (error: unknown) => {
    if ((await clients.revisions.list(name)).length > 0) throw error;
  });
  // A rollout with no revisions has been deleted. Restoring the table can bring back its order, which is ignored.
  if (!revision) return {};
  const activeChecks = trial?.failure || trial?.hasPassed ? [] : (order.trial?.checks ?? []);
  const checks = await Promise.all(activeChecks.map((check) => judge(check, clients.cloudWatch, read)));
  try {
    const { manifests, digest: rendering } = render(id, revision, read.cluster, name);
    const items = await itemsOf(manifests, revision.namespace, read.readingAs(USERS.apply));
    return { order, revision: id, rendering, items, checks };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { order, revision: id, rendering: '', items: [], checks, renderError: error.message };
  }
}
