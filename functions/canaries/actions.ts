import type { Writers } from '../../shared/engine/clients.js';
import type { Action } from '../../shared/engine/reconciler.js';
import { deployments } from '../../shared/kube/builtins.js';
import { keyOf } from '../../shared/kube/objects.js';
import { MINUTE } from '../../shared/time/duration.js';
import type { Canary } from './kind.js';
import type { Ports } from './ports.js';
import type { Memo, Observation } from './release/state.js';
import { type CanaryStep, OBJECT_ACTIONS, type ObjectStep } from './steps.js';

type Actions = { [Name in CanaryStep['action']]: Action<CanaryStep & { action: Name }, Canary, Observation, Memo> };

async function writeObject({ write, to }: ObjectStep, _: unknown, writers: Writers): Promise<string | undefined> {
  if ('create' in write) await writers.create(write.type, write.create);
  else if ('patch' in write) await writers.patch(write.type, write.patch.metadata, write.changes);
  else await writers.delete(write.type, write.remove.metadata);
  return to;
}

export const actionsWith = ({ aliases }: Ports): Actions => ({
  ...(Object.fromEntries(OBJECT_ACTIONS.map((name) => [name, writeObject])) as Record<
    ObjectStep['action'],
    typeof writeObject
  >),

  async restoreStableTemplate({ deployment, changes, message }, { resource }, write) {
    await write.patchForOwner(deployments, deployment, changes, 'restored');
    const { namespace = '', name } = resource.metadata;
    const [cluster, object] = [write.cluster.alias, keyOf({ kind: resource.kind, namespace, name })];
    await write.notify({
      subject: `Outrigger: Withdrawn: ${namespace}/${name} in ${cluster}`,
      text: `The Canary ${name} in ${namespace} was deleted. ${message}`,
      attributes: { type: 'Release', outcome: 'Withdrawn', cluster, namespace, object },
    });
  },

  async routeAlias({ update, to }) {
    await aliases.update(update);
    return to;
  },

  async announceEnding({ notification }, { memo, now }, write, work) {
    // Recorded first, so that a failing topic delays the rest of a rollback by one retry at most.
    await work.remember({ ...memo, tellAt: now.getTime() + MINUTE });
    await write.notify(notification);
    await work.remember({ ...memo, tellAt: undefined });
    write.count(`Releases${memo?.release?.ending?.outcome}`);
    if (memo?.release?.ending?.outcome === 'RolledBack') write.count('Rollbacks');
  },
});
