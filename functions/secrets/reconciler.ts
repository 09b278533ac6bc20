import type { Readers } from '../../shared/engine/clients.js';
import type { Behaviour } from '../../shared/engine/engine.js';
import { defineReconciler } from '../../shared/engine/reconciler.js';
import { secrets } from '../../shared/kube/builtins.js';
import { ownerIn } from '../../shared/secrets/content.js';
import { observeDependents, observeStalePods } from '../../shared/workloads/dependents.js';
import { restartRegistry } from '../../shared/workloads/restart.js';
import { actionsWith } from './actions.js';
import { decideSecret, type SecretMemo, type SecretObservation } from './decide.js';
import { type ManagedSecret, managedSecrets } from './kind.js';
import { changeOf } from './secret.js';
import { observeSources } from './sources.js';
import type { SecretStore } from './store.js';

export function secretsWith(store: SecretStore): Behaviour {
  async function observe(resource: ManagedSecret, read: Readers, memo?: SecretMemo): Promise<SecretObservation> {
    const { namespace = '', name, deletionTimestamp } = resource.metadata;
    const where = { namespace, name: resource.spec.secretName };
    const secret = await read.get(secrets, where);
    // No reconcile follows a deletion, so a missing Secret is confirmed by a second read.
    if (deletionTimestamp) return { secret: secret ?? (await read.getUntracked(secrets, where)), sources: [] };

    const owner = ownerIn(secret, 'ManagedSecret') ?? name;
    const change = secret && changeOf(secret, memo?.change);
    const mayRotate = resource.spec.sources.some(
      ({ generate, rotation }) => generate && (rotation ?? read.requests.renew),
    );
    const [rival, sources, dependents, stalePods] = await Promise.all([
      owner === name ? undefined : read.get(managedSecrets, { namespace, name: owner }),
      observeSources(resource, read, store),
      change && resource.spec.restartDependents ? observeDependents(namespace, change, read) : undefined,
      change && mayRotate ? observeStalePods(namespace, change, read) : undefined,
    ]);
    return { secret, rival, sources, dependents, stalePods };
  }

  const reconciler = defineReconciler({
    kind: managedSecrets,
    observe,
    decide: decideSecret,
    actions: actionsWith(store),
    registry: restartRegistry,
    needsCleanUp: ({ spec }) => spec.deletionPolicy === 'Delete',
  });
  return { reconcilers: [reconciler], sources: [store] };
}
