import { majorityOf } from '../../../functions/etcd/members.js';
import { EtcdRig, KIND } from '../../support/etcd-rig.js';
import { eventually } from '../../support/eventually.js';

/** What etcd itself says, whatever Outrigger believes. Undefined if no member has a quorum. */
async function membershipOf({ rig, place }, name) {
  for (const { metadata } of await place.list('Pod')) {
    if (!rig.namesOf(name).ordinalIn(metadata.name)) continue;
    const ask = async (path, input = {}) => rig.world.askEtcd(place.namespace, metadata.name, path, input);
    const list = await ask('kv/range', { key: btoa('health') })
      .then(() => ask('cluster/member/list'))
      .catch(() => {});
    if (list) return list;
  }
}

const scenario = ({ name = 'locks', keepsQuorum, ...parts }) => ({
  createRig: () => EtcdRig.create(),
  /** There is never a second cluster, and the first never lacks the volumes for a quorum. */
  async invariants(run) {
    const list = run.rig.credentials.has(name) && (await membershipOf(run, name));
    // Deleting an EtcdCluster stops its members.
    const isOriginal = keepsQuorum && (await run.place.get(KIND, name))?.metadata.uid === run.uid;
    if (isOriginal) expect(list).toBeTruthy();
    if (!list) return;
    run.saw('clusters', list.header.cluster_id);
    const claims = (await run.place.list('PersistentVolumeClaim')).filter(
      ({ metadata }) => !metadata.deletionTimestamp,
    );
    const voters = list.members.filter(({ isLearner }) => !isLearner);
    const housed = voters.filter((voter) => claims.some(({ metadata }) => metadata.name === voter.name));
    expect(housed.length).toBeGreaterThanOrEqual(majorityOf(voters.length));
  },
  /** The harness does not know that members are still to start. */
  whenIdle: ({ rig, place }) =>
    eventually(async () => {
      await rig.sweep('20s');
      for (const { metadata, status } of await place.list(KIND)) {
        expect(await place.ready(metadata.name, KIND)).toMatchObject({
          status: 'True',
          message: expect.not.stringContaining('Plan'),
        });
        expect(status.members.join()).not.toContain('removed');
      }
    }, 90),
  async endState({ rig }) {
    const { healthy, version } = await rig.status(name);
    return { healthy, version, value: await rig.value(name) };
  },
  ...parts,
});

const filled = (spec) => async (run) => {
  await run.rig.locks(spec);
  await run.rig.fill();
  run.uid = (await run.place.get(KIND, 'locks')).metadata.uid;
};
const editing =
  (spec) =>
  ({ place }) =>
    place.patch(KIND, 'locks', { spec });

export const SCENARIOS = {
  'a cluster that is founded': scenario({
    stages: [({ rig }) => rig.apply({ size: 1 })],
    afterwards: ({ rig }) => rig.fill(),
  }),
  'a cluster that is restored': scenario({
    name: 'copy',
    setUp: (run) => filled({ size: 1, snapshots: { schedule: '0 1 1 1 *' } })(run).then(() => run.rig.pass('1h')),
    stages: [({ rig }) => rig.apply({ size: 1, restore: { cluster: 'locks' } }, 'copy')],
  }),
  'a cluster that loses a member': scenario({
    setUp: filled({ snapshots: { keep: 1 } }),
    stages: [({ rig }) => rig.loseVolume(1)],
  }),
  'a cluster that shrinks': scenario({
    setUp: filled({ snapshots: { keep: 1 } }),
    stages: [editing({ size: 1 })],
  }),
  'a cluster that is upgraded': scenario({
    setUp: filled({ snapshots: { keep: 1 } }),
    stages: [editing({ version: '3.5.21' })],
    keepsQuorum: true,
  }),
};
