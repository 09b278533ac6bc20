import { snapshotOf } from '../../shared/testing/table-loss.js';
import { BackupsRig } from '../support/backups-rig.js';
import { BAD, CanaryRig, GOOD } from '../support/canary-rig.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { PostgresRig } from '../support/postgres-rig.js';
import { Rig } from '../support/rig.js';

const putBack = (rig, snapshot = []) => rig.options.table.restore(snapshot);
const pagesOf = (rig) => rig.alerts.filter(({ attributes }) => attributes.type === 'StateLost');
const resume = async (rig) => (await rig.api('resume', { cluster: rig.cluster.alias })).message;

async function minutes(rig, count) {
  for (let minute = 0; minute < count; minute++) await rig.sweep('1m');
}

describe.each([
  ['is emptied', () => undefined],
  ['goes back', snapshotOf],
])('when the table %s', (_, restorePointOf) => {
  test('a run that was undone is not run again, and one that succeeded can still be undone', async () => {
    const rig = await ContainmentRig.create();
    const replicas = async (name) => (await rig.place.get('Deployment', name)).spec.replicas;
    for (const name of ['web', 'api']) {
      await rig.place.workload(name, { spec: { replicas: 2 } });
      const scale = { targetRef: { ...web.targetRef, name }, replicas: 0 };
      await rig.runbook(name, { steps: [{ wait: '10s' }, { scale }] });
    }
    const [undone, kept] = [await rig.run('web'), await rig.run('api')];
    const restorePoint = restorePointOf(rig);
    await rig.reach(['Succeeded', 'Succeeded']);
    await rig.undo(undone);

    putBack(rig, restorePoint);
    await minutes(rig, 3);
    await resume(rig);
    await minutes(rig, 3);
    expect([(await rig.statusOf(undone)).phase, await replicas('web')]).toEqual(['Undone', 2]);
    expect([(await rig.statusOf(kept)).phase, await replicas('api')]).toEqual(['Succeeded', 0]);
    await rig.undo(kept);
    expect(await replicas('api')).toBe(2);
  });

  test('all the backups that were retired are deleted, also more than a checkpoint lists', async () => {
    const rig = await BackupsRig.create();
    const template = { includedResources: ['configmaps'] };
    await rig.start('BackupSchedule', 'job', { schedule: '0 * * * *', template });
    for (let hours = 0; hours < 25; hours++) for (const wait of ['1h', '0s', '0s']) await rig.sweep(wait);
    const restorePoint = restorePointOf(rig);
    await rig.place.patch('BackupSchedule', 'job', { spec: { retention: { last: 1 } } });
    await rig.invoke({ kind: 'BackupSchedule', namespace: rig.place.namespace, name: 'job', correlationId: 'test' });
    expect(Object.keys(await rig.stored())).toHaveLength(25);

    putBack(rig, restorePoint);
    await minutes(rig, 3);
    await resume(rig);
    await minutes(rig, 3);
    expect(Object.keys(await rig.stored())).toEqual(['job-20300102010000']);
  });

  test('a version that was rolled back gets no traffic again', async () => {
    const rig = await CanaryRig.create();
    await rig.canary(await rig.function(), { maxFailedChecks: 1 });
    await rig.minutes(1, { 1: GOOD, 2: GOOD });
    const restorePoint = restorePointOf(rig);
    await rig.minutes(4, { 1: GOOD, 2: BAD });
    expect((await rig.ready()).reason).toBe('RolledBack');

    putBack(rig, restorePoint);
    await minutes(rig, 2);
    await resume(rig);
    for (let minute = 0; minute < 5; minute++) {
      await rig.minutes(1, { 1: GOOD, 2: GOOD });
      expect(await rig.alias()).toEqual({ version: '1' });
    }
    expect((await rig.ready()).reason).toBe('RolledBack');
  });

  test('a finished Restore overwrites no newer data', async () => {
    const rig = await BackupsRig.create();
    const { place } = rig;
    await place.create('ConfigMap', 'ledger', { data: { entry: 'old' } });
    await rig.backup('first', { includedResources: ['cm'] });
    await place.patch('ConfigMap', 'ledger', { data: { entry: 'wrong' } });
    let restorePoint;
    rig.intercept = ({ method, path }) => {
      if (method !== 'GET' && path.includes('/configmaps')) restorePoint ??= restorePointOf(rig);
    };
    await rig.restore('back', { backupName: 'first', existingResourcePolicy: 'update' });
    expect((await place.get('ConfigMap', 'ledger')).data).toEqual({ entry: 'old' });
    await place.patch('ConfigMap', 'ledger', { data: { entry: 'newer' } });

    putBack(rig, restorePoint);
    await minutes(rig, 5);
    await resume(rig);
    await minutes(rig, 5);
    expect((await place.get('ConfigMap', 'ledger')).data).toEqual({ entry: 'newer' });
    expect(await rig.statusOf('Restore', 'back')).toMatchObject({ phase: 'Completed', reason: 'Completed' });
  });

  test('it pages once, and restarts nothing until it is resumed. A pause outlasts that', async () => {
    const rig = await Rig.create();
    const { place } = rig;
    await place.issuer();
    for (const name of ['web', 'api']) await place.certificate(name, { restartDependents: true });
    await rig.sweep();
    await place.workload('web');
    await place.workload('api', { pod: { volumes: [{ name: 'tls', secret: { secretName: 'api-tls' } }] } });
    await place.rolledOut();
    await rig.sweep('1m');
    const restorePoint = restorePointOf(rig);
    await rig.api('pause', { ...rig.address('api'), reason: 'freeze' });
    await minutes(rig, 2);

    putBack(rig, restorePoint);
    await minutes(rig, 3);
    for (const name of ['web', 'api']) await rig.command('renew', name);
    await minutes(rig, 3);
    expect([rig.issued, await place.rolls()]).toEqual([4, { web: 0, api: 0 }]);
    expect(pagesOf(rig)).toMatchObject([{ attributes: { severity: 'page' } }]);
    expect(await rig.api('clusters')).toMatchObject({
      clusters: [{ healthy: false }],
      trouble: expect.arrayContaining([expect.objectContaining({ reason: 'StateLost', severity: 'page' })]),
    });

    expect(await resume(rig)).toContain('1 pause');
    await minutes(rig, 3);
    expect([await place.rolls(), pagesOf(rig).length]).toEqual([{ web: 1, api: 0 }, 1]);
    expect((await rig.api('clusters')).pauses).toMatchObject([{ reason: 'freeze' }]);
  });
});

test('a resource finds the loss by itself, before any sweep does', async () => {
  const rig = await Rig.create();
  await rig.place.issuer();
  await rig.place.certificate('web');
  await rig.reconcile('web');
  putBack(rig);
  await rig.reconcile('web');
  expect((await rig.api('clusters')).pauses).toMatchObject([{ by: 'Outrigger' }]);
  expect(rig.issued).toBe(1);
});

test('a pause of routine work too holds while the cluster waits to be resumed', async () => {
  const rig = await Rig.create();
  await rig.place.issuer();
  await rig.api('pause', { cluster: rig.cluster.alias, all: true });
  await minutes(rig, 1);
  putBack(rig);
  await rig.place.certificate('web');
  await minutes(rig, 2);
  await resume(rig);
  await minutes(rig, 2);
  expect(rig.issued).toBe(0);
});

test('a first install, a crash, a long gap between sweeps and a recreated resource are no loss', async () => {
  const rig = await Rig.create();
  await rig.place.issuer();
  await rig.place.certificate('web');
  rig.killAfter(({ name }) => name.endsWith('/status'));
  await expect(rig.reconcile('web')).rejects.toThrow('Killed');
  for (const wait of ['2m', '3d']) await rig.sweep(wait);
  await rig.place.delete('Certificate', 'web');
  await rig.place.certificate('web');
  await minutes(rig, 2);
  expect([pagesOf(rig), (await rig.api('clusters')).pauses]).toEqual([[], []]);
});

test('a cluster that vanished from RDS is not replaced by an empty one after the table is lost', async () => {
  const rig = await PostgresRig.create();
  await rig.orders();
  rig.rds.clusters.clear();
  putBack(rig);
  await rig.reach({ reason: 'ClusterLost' });
  expect(rig.rds.clusters.size).toBe(0);
  await rig.dismiss();
});

test('a Canary that is restored from its manifest remembers what failed, until a retry', async () => {
  const rig = await CanaryRig.create();
  await rig.canary(await rig.function(), { maxFailedChecks: 1 });
  await rig.minutes(4, { 1: GOOD, 2: BAD });
  const { metadata, spec } = await rig.place.get('Canary', 'web');
  await rig.place.delete('Canary', 'web');
  await rig.reach(undefined);

  await rig.place.create('Canary', 'web', { metadata: { annotations: metadata.annotations }, spec });
  await rig.minutes(2, { 1: GOOD, 2: GOOD });
  expect([(await rig.ready()).reason, await rig.alias()]).toEqual(['RolledBack', { version: '1' }]);
  await rig.command('retry', 'web', { kind: undefined });
  await rig.minutes(1, { 1: GOOD, 2: GOOD });
  expect(await rig.alias()).toHaveProperty('2');
  expect((await rig.place.get('Canary', 'web')).metadata.annotations).toBeUndefined();
});

test('an older request that a restored table brings back is not carried out again', async () => {
  const rig = await PostgresRig.create();
  await rig.orders({ instances: 2 });
  async function failover() {
    await rig.api('failover', { ...rig.address('orders'), kind: undefined });
    await minutes(rig, 6);
    await rig.reach();
  }
  await failover();
  const restorePoint = snapshotOf(rig);
  await failover();

  putBack(rig, restorePoint);
  await minutes(rig, 3);
  await resume(rig);
  await minutes(rig, 6);
  expect(rig.changes.filter(({ Action }) => Action.startsWith('Failover'))).toHaveLength(2);
  await rig.dismiss();
});

test('an invocation that was overtaken before its first read does not take the table for lost', async () => {
  const rig = await Rig.create();
  await rig.place.issuer();
  await rig.place.certificate('web');
  let isOvertaken = false;
  rig.around = async ({ request }, send) => {
    if (!isOvertaken && request?.path.endsWith('/certificates/web')) {
      isOvertaken = true;
      rig.pass('20m');
      await rig.invoke(rig.hint('web'));
    }
    return send();
  };
  await rig.invoke(rig.hint('web'));
  await minutes(rig, 2);
  expect([isOvertaken, pagesOf(rig)]).toEqual([true, []]);
});
