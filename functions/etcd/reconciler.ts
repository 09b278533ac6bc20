import type { Writers } from '../../shared/engine/clients.js';
import type { Behaviour } from '../../shared/engine/engine.js';
import { combineRegistries } from '../../shared/engine/plans/plan.js';
import { type Action, defineReconciler } from '../../shared/engine/reconciler.js';
import { messageOf } from '../../shared/errors.js';
import { isAlreadyThere } from '../../shared/kube/errors.js';
import { type Change, type Dial, EtcdClient, EtcdRefusal } from './client.js';
import { decideEtcd } from './decide.js';
import { type EtcdCluster, etcdClusters } from './kind.js';
import { observeEtcd, type Ports } from './observe.js';
import type { EtcdInput, EtcdStep, Memo, Observation } from './state.js';

function reached({ observed }: EtcdInput, write: Writers, dial: Dial) {
  if ('lacking' in observed) throw new Error('It has no certificate');
  return {
    ...observed,
    etcd: new EtcdClient(dial((request) => write.tunnel(request), observed.names, observed.credentials)),
  };
}

/** etcd checks each change against the quorum too, and its no usually means not yet. */
const asking =
  (dial: Dial): Action<EtcdStep & { change: Change }, EtcdCluster, Observation, Memo> =>
  async ({ change }, input, write, work) => {
    const { etcd, quorum } = reached(input, write, dial);
    // It is a fence: an invocation that has lost its lease must not act on what it saw.
    await work.remember({ ...input.memo, refusal: undefined });
    try {
      await etcd.change(quorum?.leader.ordinal ?? 0, change);
      return 'done';
    } catch (error) {
      if (!(error instanceof EtcdRefusal)) throw error;
      await work.remember({ ...input.memo, refusal: { at: work.clock().getTime(), message: error.message } });
      return `refused: ${error.message}`;
    }
  };

export function etcdWith(ports: Ports): Behaviour {
  const { snapshots, dial } = ports;
  const ask = asking(dial);
  const reconciler = defineReconciler<EtcdCluster['spec'], object, Observation, EtcdStep, Memo>({
    kind: etcdClusters,
    observe: (resource, read) => observeEtcd(resource, read, ports),
    decide: decideEtcd,
    actions: {
      createObject: ({ type, manifest, target }, _, write) =>
        write.create(type, manifest).catch((error: unknown) => {
          throw isAlreadyThere(error) ? new Error(`${target} exists, and is not labelled as this resource's`) : error;
        }),
      patchObject: ({ type, object, changes, to }, _, write) => write.patch(type, object, changes).then(() => to),
      deleteObject: ({ type, object }, _, write) => write.delete(type, object),
      evictPod: ({ object }, _, write) => write.evict(object),
      addLearner: ask,
      promoteLearner: ask,
      removeMember: ask,
      moveLeader: ask,

      async takeSnapshot({ ordinal, key }, input, write, work) {
        const { memo } = input;
        // Noted first, so that one which outlasts the invocation does not keep all else from being done.
        const triedAt = work.clock().getTime();
        await work.remember({ ...memo, snapshot: { triedAt } });
        try {
          await reached(input, write, dial).etcd.snapshot(
            ordinal,
            (bytes) => snapshots.save(key, bytes),
            work.timeLeft(),
          );
        } catch (error) {
          await work.remember({ ...memo, snapshot: { triedAt, failure: messageOf(error).slice(0, 200) } });
          throw error;
        }
        await work.remember({ ...memo, snapshot: undefined });
      },
      deleteSnapshot: ({ snapshot }) => snapshots.delete(snapshot),

      async sendSnapshot({ snapshot }, input, write, work) {
        const { etcd, restore } = reached(input, write, dial);
        await etcd.deliver(snapshots.read(snapshot), work.timeLeft());
        await work.remember({ ...input.memo, deliveredTo: restore?.pod?.metadata.uid });
      },
    },
    registry: combineRegistries(),
  });
  return { reconcilers: [reconciler] };
}
