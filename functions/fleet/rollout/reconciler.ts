import type { Readers } from '../../../shared/engine/clients.js';
import type { Why } from '../../../shared/engine/findings.js';
import { combineRegistries } from '../../../shared/engine/plans/plan.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import type { Ports } from '../ports.js';
import { sourcesOf } from '../sources.js';
import { decideRollout } from './decide.js';
import { type FleetRollout, fleetRollouts, type RolloutStatus } from './kind.js';
import { wantedBy } from './source.js';
import type { Memo, Observation, RolloutStep } from './state.js';

function refusalOf({ metadata }: FleetRollout, cluster: string, hub: string | undefined): Why | undefined {
  const remedy = hub ? `Create it in ${hub}.` : 'Name one in the setting hub.';
  if (cluster !== hub) return { reason: 'NotHub', message: `Only the hub may direct clusters. ${remedy}` };
  return metadata.namespace === SYSTEM_NAMESPACE
    ? undefined
    : { reason: 'NotAllowed', message: `It can change anything in any cluster, so it must be in ${SYSTEM_NAMESPACE}.` };
}

export function rolloutReconciler(ports: Ports): Reconciler {
  const { members, orders, revisions } = ports;

  async function observe(rollout: FleetRollout, read: Readers): Promise<Observation> {
    const { name, deletionTimestamp } = rollout.metadata;
    const refusal = refusalOf(rollout, read.cluster.alias, ports.hub);
    if (refusal) return { refusal };
    const [wanted, found = [], given, stored] = await Promise.all([
      deletionTimestamp ? undefined : wantedBy(rollout, read, ports),
      read.followOne(sourcesOf(ports).members, name),
      orders.all(name),
      revisions.list(name),
    ]);
    return { wanted, members: found, orders: given, stored };
  }

  return defineReconciler<FleetRollout['spec'], RolloutStatus, Observation, RolloutStep, Memo>({
    kind: fleetRollouts,
    observe,
    decide: decideRollout,
    actions: {
      async storeRevision({ target }, { resource, observed }) {
        if ('wanted' in observed && observed.wanted?.id)
          await revisions.put(resource.metadata.name, target, observed.wanted.revision);
      },
      discardRevision: ({ target }, { resource }) => revisions.delete(resource.metadata.name, target),
      async directCluster({ target, order, isNew, isReturn }, { resource: { metadata }, now }, write) {
        await orders.put(metadata.name, target, order);
        if (isReturn) write.count('Rollbacks');
        await (isNew ? members.enrol(metadata.name, target, now) : members.wake(metadata.name, target));
        return order.revision;
      },
      async releaseCluster({ target }, { resource: { metadata }, memo }, _, work) {
        const others = Object.entries(memo?.orders ?? {}).filter(([alias]) => alias !== target);
        await work.remember({ ...memo, orders: Object.fromEntries(others) }); // or the order would count as lost
        await orders.delete(metadata.name, target);
        await members.wake(metadata.name, target);
      },
    },
    registry: combineRegistries(),
    needsCleanUp: ({ metadata }) => metadata.namespace === SYSTEM_NAMESPACE,
  });
}
