import type { TaskAction } from '../../../shared/engine/background-tasks.js';
import { combineRegistries } from '../../../shared/engine/plans/plan.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { ignoreExisting } from '../../../shared/kube/errors.js';
import { MANAGED_BY, SYSTEM_NAMESPACE } from '../../../shared/names.js';
import type { Ports } from '../ports.js';
import { applyObjects, pruneObjects } from './actions.js';
import { decideDelivery } from './decide.js';
import { type DeliveryStatus, fleetDeliveries, type FleetDelivery } from './kind.js';
import { observeDelivery } from './observe.js';
import type { DeliveryStep, Memo, Observation } from './state.js';

export const deliveryReconciler = (ports: Ports): Reconciler =>
  defineReconciler<FleetDelivery['spec'], DeliveryStatus, Observation, DeliveryStep, Memo>({
    kind: fleetDeliveries,
    observe: (delivery, read, memo) => observeDelivery(delivery, read, memo ?? {}, ports),
    decide: decideDelivery,
    actions: {
      applyObjects,
      correctDrift: applyObjects,
      pruneObjects,
      async leaveRollout(_, { resource }, write, work) {
        await write.delete(fleetDeliveries, resource.metadata);
        work.yield();
      },
    },
    registry: combineRegistries(),
  });

/** Makes a cluster's FleetDelivery. The hub's guardrails set the pace, so its own allow all that the cluster's do. */
export const enrol =
  ({ orders, members }: Ports): TaskAction<string> =>
  async (name, { cluster, kube }) => {
    if (!(await orders.one(name, cluster.alias))) return 'needless';
    const { apiVersion, kind } = fleetDeliveries;
    const metadata = { namespace: SYSTEM_NAMESPACE, name, labels: MANAGED_BY };
    const spec = { guardrails: { maxPerHour: 60 } };
    const made = await kube.create(fleetDeliveries, { apiVersion, kind, metadata, spec }).catch(ignoreExisting);
    await members.wake(name, cluster.alias);
    return made ? 'done' : 'needless';
  };
