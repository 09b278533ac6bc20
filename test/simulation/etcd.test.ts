import { EtcdRig, KIND } from '../support/etcd-rig.js';
import { eventually } from '../support/eventually.js';

let rig, place;
beforeEach(async () => {
  rig = await EtcdRig.create();
  place = rig.place;
});

const edit = (spec) => place.patch(KIND, 'locks', { spec });
const namesOf = async (kind) =>
  (await place.list(kind)).map(({ metadata }) => metadata.name.replace('locks-etcd-', ''));
const minAvailable = async () => (await place.get('PodDisruptionBudget', 'locks-etcd')).spec.minAvailable;

async function deedsOf(change) {
  const before = (await rig.deeds()).length;
  await change();
  return (await rig.deeds()).slice(before);
}

/** Its volume stays, and its pod does not come back. */
async function crash(ordinal) {
  await place.setContainer('StatefulSet', `locks-etcd-${ordinal}`, { image: 'etcd:crash' });
  await eventually(async () =>
    expect((await place.get('StatefulSet', `locks-etcd-${ordinal}`)).status.updatedReplicas).toBeUndefined(),
  );
  await place.delete('Pod', `locks-etcd-${ordinal}-0`);
  await eventually(async () =>
    expect((await place.get('Pod', `locks-etcd-${ordinal}-0`)).status.containerStatuses[0].image).toBe('etcd:crash'),
  );
}

test('it grows by learners and shrinks, one at a time, and at rest writes nothing', async () => {
  await rig.locks();
  expect(await minAvailable()).toBe(2);
  expect(await deedsOf(() => edit({ size: 5 }).then(() => rig.reach()))).toEqual([
    'addLearner 4',
    'promoteLearner 4',
    'addLearner 5',
    'promoteLearner 5',
  ]);
  expect(await minAvailable()).toBe(4);
  expect(await deedsOf(() => edit({ size: 3 }).then(() => rig.reach()))).toEqual(['removeMember 5', 'removeMember 4']);
  await eventually(async () => (await rig.reach(), expect(await rig.members()).toHaveLength(3)));
  expect([await namesOf('PersistentVolumeClaim'), await minAvailable()]).toEqual([['1', '2', '3'], 2]);
  rig.writes = [];
  for (let count = 0; count < 5; count++) await rig.sweep('6m');
  expect(rig.writes).toEqual([]);
});

test('once a member has data, an empty volume can neither found a cluster nor join one', async () => {
  await rig.locks();
  for (const { metadata, data } of (await place.list('ConfigMap')).filter(({ data }) => data.ETCD_INITIAL_CLUSTER))
    expect(data).toEqual({
      ETCD_INITIAL_CLUSTER: expect.stringMatching(`^${metadata.name}=[^,]*$`),
      ETCD_INITIAL_CLUSTER_STATE: 'existing',
    });
});

test('a member that has lost its volume is removed before another joins, whatever the windows say', async () => {
  await rig.locks({ guardrails: { windows: [{ cron: '0 0 29 2 *', duration: '1h' }] } });
  await rig.fill();
  const deeds = await deedsOf(() => rig.loseVolume(1).then(() => rig.reach()));
  expect([deeds, await rig.value()]).toEqual([['removeMember 1', 'addLearner 4', 'promoteLearner 4'], 'kept']);
});

test('the only member, whose claim is being deleted, is relieved first', async () => {
  await rig.locks({ size: 1 });
  await rig.fill();
  const deeds = await deedsOf(() => place.delete('PersistentVolumeClaim', 'locks-etcd-1').then(() => rig.reach()));
  expect([deeds, await rig.value()]).toEqual([
    ['addLearner 2', 'promoteLearner 2', 'moveLeader 2', 'removeMember 1'],
    'kept',
  ]);
});

test('a member that is down is given time, holds up all else, and keeps its volume until it has a successor', async () => {
  await rig.locks();
  await crash(2);
  await edit({ size: 5, storage: { storageClassName: 'absent' } });
  expect(await deedsOf(() => rig.reach({ reason: 'MemberDown' }).then(() => rig.sweep('9m')))).toEqual([]);
  rig.pass('2m');
  expect(await deedsOf(() => rig.reach({ reason: 'Growing' }))).toEqual(['removeMember 2', 'addLearner 4']);
  await rig.sweep('30m');
  expect(await namesOf('PersistentVolumeClaim')).toEqual(['1', '2', '3', '4']);
});

test('a member that cannot be reached, and whose kubelet says that it is ready, is never replaced', async () => {
  await rig.locks();
  rig.intercept = async ({ path }) => {
    if (path.endsWith('2-0/portforward')) throw new Error('No route');
  };
  expect(await deedsOf(() => rig.reach({ reason: 'MemberDown' }).then(() => rig.sweep('30m')))).toEqual([]);
});

test('without a quorum it changes no member, saves what the survivor knows, and says how to recover', async () => {
  await rig.locks();
  await rig.fill();
  const deeds = await deedsOf(async () => {
    for (const ordinal of [1, 2]) await rig.loseVolume(ordinal);
    await edit({ size: 1 });
    await rig.reach({ reason: 'NoQuorum' });
    for (const wait of ['3m', '2h']) await rig.sweep(wait);
  });
  expect(deeds).toEqual(['takeSnapshot']);
  await rig.reach({ reason: 'QuorumLost', message: expect.stringContaining('restore.cluster: locks') });
  await rig.locks({ restore: { cluster: 'locks' } }, 'copy');
  expect(await rig.value('copy')).toBe('kept');
});

test('an upgrade takes a snapshot, and restarts the leader last', async () => {
  await rig.locks();
  await edit({ version: '3.5.21', guardrails: { approval: 'Required' } });
  expect(await deedsOf(() => rig.reach({ message: expect.stringContaining('waits for approval') }))).toEqual([]);
  await rig.api('approve', { plan: (await rig.status()).plan.id });
  expect(await deedsOf(() => rig.reach())).toEqual([
    'takeSnapshot',
    'evictPod 2',
    'evictPod 3',
    'moveLeader 2',
    'evictPod 1',
  ]);
  expect((await rig.status()).version).toBe('3.5.21');

  const deeds = await deedsOf(async () => {
    for (const [version, reason] of [
      ['3.4.16', 'Downgrade'],
      ['3.5.20', 'Downgrade'],
      ['3.6.4', 'SkippedVersion'],
    ])
      await edit({ version }).then(() => rig.reach({ reason }));
  });
  expect(deeds).toEqual([]);
}, 120_000);

test('a minor version is not skipped, also when the resource is applied again', async () => {
  await rig.locks({ size: 1 });
  await rig.fill();
  await place.remove(KIND, 'locks', 'Foreground');
  await rig.apply({ size: 1, version: '3.6.4', restore: { cluster: 'absent' } });
  await rig.reach({ reason: 'SkippedVersion', message: expect.stringContaining('Upgrade to 3.5 first') });
  expect([await rig.value(), (await rig.status()).version]).toEqual(['kept', '3.4.16']);
});

test('an image that does not start takes one member down, for good or until the spec is put back', async () => {
  await rig.locks();
  const deeds = await deedsOf(async () => {
    await edit({ version: '3.5.99', image: 'etcd:missing' });
    await rig.reach({ message: expect.stringContaining('ImagePullBackOff') });
    await rig.sweep('30m');
    await edit({ version: '3.4.16', image: null });
    await rig.reach();
  });
  expect(deeds).toEqual(['takeSnapshot', 'evictPod 2', 'evictPod 2']);
});

test('an image of another version stops the upgrade at the first member', async () => {
  await rig.locks();
  await edit({ version: '3.5.21', image: 'etcd:3.4.16' });
  expect(await deedsOf(() => rig.reach({ reason: 'WrongImage' }).then(() => rig.sweep('20m')))).toEqual([
    'takeSnapshot',
    'evictPod 2',
  ]);
});

test('one member is restarted only in the company of two more', async () => {
  await rig.locks({ size: 1 });
  await rig.fill();
  await edit({ keepHistory: '2h' });
  const deeds = await deedsOf(() =>
    eventually(async () => (await rig.reach(), expect((await rig.status()).healthy).toBe('1/1'))),
  );
  // A learner may be restarted at any time, since it has no vote.
  const whileFewer = deeds.slice(deeds.indexOf('promoteLearner 2'), deeds.indexOf('promoteLearner 3'));
  expect(whileFewer).not.toContain('evictPod 2');
  expect(deeds.filter((each) => /^(promote|evictPod 1)/.test(each))).toEqual([
    'promoteLearner 2',
    'promoteLearner 3',
    'evictPod 1',
  ]);
  expect(await rig.value()).toBe('kept');
}, 120_000);

test('snapshots follow the schedule, and a recreated cluster prunes none of them', async () => {
  await rig.locks({ size: 1, snapshots: { keep: 2 } });
  await rig.fill();
  for (let count = 0; count < 3; count++) await rig.sweep('1h');
  const { snapshots } = await rig.status();
  expect(snapshots.map((name) => name.slice(0, 11))).toEqual(['20300101T03', '20300101T02']);

  for (const kind of ['StatefulSet', 'ConfigMap', 'PersistentVolumeClaim'])
    await place.remove(kind, { labelSelector: 'outrigger.dev/etcd=locks' });
  await rig.reach({ reason: 'ClusterLost' });
  await place.remove(KIND, 'locks', 'Foreground');
  await rig.locks({ size: 1, snapshots: { keep: 1 } });
  await rig.sweep('1h');
  expect([await rig.value(), (await rig.status()).snapshots.slice(1)]).toEqual([undefined, snapshots]);

  await rig.apply({ size: 1, restore: { cluster: 'other' } }, '1.copy');
  await rig.reach({ reason: 'SnapshotNotFound' }, '1.copy');
  await place.patch(KIND, '1.copy', { spec: { restore: { cluster: 'locks' } } });
  await rig.reach({ reason: 'SnapshotAmbiguous', message: expect.stringContaining(snapshots[0]) }, '1.copy');
  await place.patch(KIND, '1.copy', { spec: { version: '3.6.4', restore: { snapshot: snapshots[0] } } });
  await rig.reach({ reason: 'SkippedVersion', message: expect.stringContaining('snapshot is of 3.4.16') }, '1.copy');
  await place.patch(KIND, '1.copy', { spec: { version: '3.4.16' } });
  await rig.reach(undefined, '1.copy');
  expect(await rig.value('1.copy')).toBe('kept');
});

test('a bucket that fails is reported, and keeps no member from being replaced', async () => {
  await rig.locks();
  rig.around = (call, send) => (call.service === 's3' && call.isWrite ? Promise.reject(new Error('Full')) : send());
  await rig.sweep('1h');
  await rig.loseVolume(3);
  await rig.reach({ reason: 'SnapshotFailed', message: expect.stringContaining('Full') });
  expect((await rig.status()).healthy).toBe('3/3');
  rig.around = (_, send) => send();
  rig.pass('5m');
  await rig.reach();
});

test("a stranger's member or Service stops it", async () => {
  await rig.locks({ size: 1 });
  await rig.call('cluster/member/add', { peerURLs: ['https://elsewhere:2380'], isLearner: true });
  expect(await deedsOf(() => edit({ size: 3 }).then(() => rig.reach({ reason: 'ForeignMember' })))).toEqual([]);
  await place.create('Service', 'other-etcd', { spec: { ports: [{ port: 80 }] } });
  await rig.apply({}, 'other');
  await rig.reach({ reason: 'NameTaken' }, 'other');
});

test("a member's record that cannot be read is never written over", async () => {
  const ANNOTATION = 'outrigger.dev/etcd-member';
  const record = async () => (await place.get('ConfigMap', 'locks-etcd-1')).metadata.annotations[ANNOTATION];
  const write = (text) =>
    place.patch('ConfigMap', 'locks-etcd-1', { metadata: { annotations: { [ANNOTATION]: text } } });
  await rig.locks({ size: 1 });
  const sound = await record();
  for (const [text, remedy] of [
    ['{"format":2}', 'has format 2, from a later release'],
    ['{"format":1,"pha', 'is damaged'],
  ]) {
    await write(text);
    await rig.reconcile('locks');
    expect([await record(), (await rig.record('locks')).state.error]).toEqual([text, expect.stringContaining(remedy)]);
  }
  await write(null);
  await rig.reach();
  expect(await record()).toBe(sound);
});
