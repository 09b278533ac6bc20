import type { Writers } from '../../shared/engine/clients.js';
import type { Behaviour } from '../../shared/engine/engine.js';
import { repertoireOf } from '../../shared/engine/plans/plan.js';
import { type Action, defineReconciler } from '../../shared/engine/reconciler.js';
import { messageOf } from '../../shared/errors.js';
import { isAlreadyThere } from '../../shared/kube/errors.js';
import { type Change, type Dial, EtcdClient, EtcdRefusal } from './client.js';
import { decideEtcd } from './decide.js';
import { type EtcdCluster, etcdClusters } from './kind.js';
import { observeEtcd, type Ports } from './observe.js';
import type { EtcdSituation, EtcdStep, Memo, Seen } from './state.js';

function reached({ seen }: EtcdSituation, write: Writers, dial: Dial) {
  if ('lacking' in seen) throw new Error('It has no certificate');
  return { ...seen, etcd: new EtcdClient(dial((request) => write.tunnel(request), seen.names, seen.credentials)) };
}

/** etcd checks each change against the quorum too, and its no usually means not yet. */
const asking =
  (dial: Dial): Action<EtcdStep & { change: Change }, EtcdCluster, Seen, Memo> =>
  async ({ change }, situation, write, work) => {
    const { etcd, quorum } = reached(situation, write, dial);
    // It is a fence: an invocation that has lost its lease must not act on what it saw.
    await work.remember({ ...situation.memo, refusal: undefined });
    try {
      await etcd.change(quorum?.leader.ordinal ?? 0, change);
      return 'done';
    } catch (error) {
      if (!(error instanceof EtcdRefusal)) throw error;
      await work.remember({ ...situation.memo, refusal: { at: work.clock().getTime(), message: error.message } });
      return `refused: ${error.message}`;
    }
  };

export function etcdWith(ports: Ports): Behaviour {
  const { snapshots, dial } = ports;
  const ask = asking(dial);
  const reconciler = defineReconciler<EtcdCluster['spec'], object, Seen, EtcdStep, Memo>({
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

      async takeSnapshot({ ordinal, key }, situation, write, work) {
        const { memo } = situation;
        // Noted first, so that one which outlasts the invocation does not keep all else from being done.
        const triedAt = work.clock().getTime();
        await work.remember({ ...memo, snapshot: { triedAt } });
        try {
          await reached(situation, write, dial).etcd.snapshot(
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

      async sendSnapshot({ snapshot }, situation, write, work) {
        const { etcd, restore } = reached(situation, write, dial);
        await etcd.deliver(snapshots.read(snapshot), work.timeLeft());
        await work.remember({ ...situation.memo, deliveredTo: restore?.pod?.metadata.uid });
      },
    },
    repertoire: repertoireOf(),
  });
  return { reconcilers: [reconciler] };
}
