import { collect } from '../../shared/collections.js';
import { priorityClasses } from '../../shared/testing/cluster/types.js';
import { EstateRig } from '../support/estate-rig.js';

// What a backup must hold to be Completed, and what it says when it does not.

let rig, shop, tenant;
beforeEach(async () => {
  rig = EstateRig.create();
  shop = await rig.world.newPlace('shop');
  tenant = rig.in(shop);
});

const WAIVED = { annotations: { 'outrigger.dev/snapshot': 'false' } };
const ofShop = { includedNamespaces: ['shop'] };
const snapshotsOf = ({ snapshots = [] }) => snapshots.map((line) => line.replace(/-[0-9a-f]{16}|: .*/g, ''));

describe('a PostgresCluster', () => {
  test.each([
    ['is snapshotted by default', {}, {}, 1],
    ['is snapshotted once if it is listed too', { databases: [{ postgresCluster: 'pg' }] }, {}, 1],
    ['comes with its selected PostgresDatabase', { labelSelector: { matchLabels: { app: 'web' } } }, {}, 1],
    ['is not snapshotted if its annotation says so', {}, WAIVED, 0],
    ['is not snapshotted if the Backup says so', { snapshotDatabases: false }, {}, 0],
    ['is not snapshotted if its kind is excluded', { excludedResources: ['postgresclusters'] }, {}, 0],
  ])('%s', async (_, spec, metadata, count) => {
    await rig.database(shop, 'pg', 'anchor', { metadata: { labels: { app: 'web' } }, cluster: { metadata } });
    expect((await tenant.backup('first', spec)).phase).toBe('Completed');
    expect([...rig.postgres.rds.snapshots.values()].filter(({ data }) => data.includes('anchor'))).toHaveLength(count);
  });

  test("that is shared is in no tenant's backup, which says so", async () => {
    await rig.place.create('PostgresCluster', 'shared', { spec: { allowedNamespaces: ['*'] } });
    const spec = { clusterRef: { namespace: 'outrigger-system', name: 'shared' } };
    await rig.database(shop, 'app', 'anchor', { cluster: false, spec });
    expect(await tenant.backup('own')).toMatchObject({
      phase: 'PartiallyFailed',
      problems: [expect.stringContaining('shared cluster outrigger-system/shared')],
    });
    const whole = await rig.backup('all', { includedNamespaces: ['shop', 'outrigger-system'] });
    expect([whole.phase, snapshotsOf(whole)]).toEqual(['Completed', ['rdsCluster outrigger-shared-outrigger-system']]);
  });
});

describe('an inline volume', () => {
  const HOST = { hostPath: { path: '/data' } };
  const NFS = { nfs: { server: 'nas', path: '/' } };
  const VELERO = { annotations: { 'backup.velero.io/backup-volumes-excludes': 'cache, data' } };

  test.each([
    ['on the host is missing', HOST, {}, true],
    ['on NFS is missing', NFS, {}, true],
    ['on EBS, with no claim, is missing', { awsElasticBlockStore: { volumeID: 'vol-1' } }, {}, true],
    ['on NFS under a DaemonSet is missing', NFS, { kind: 'DaemonSet' }, true],
    ["on the host under a DaemonSet is the node's", HOST, { kind: 'DaemonSet' }, false],
    ['that is a socket is no data', { hostPath: { path: '/run/x.sock', type: 'Socket' } }, {}, false],
    ['that is only read is no data', NFS, { mount: { readOnly: true } }, false],
    ['that is an emptyDir ends with its pod', { emptyDir: {} }, {}, false],
    ['can be given up on the workload', NFS, { metadata: WAIVED }, false],
    ["can be given up by Velero's annotation", NFS, { podMetadata: VELERO }, false],
    ['is not asked for with snapshotVolumes: false', NFS, { backup: { snapshotVolumes: false } }, false],
  ])('%s', async (_, source, { kind = 'Deployment', mount, metadata, podMetadata, backup }, isMissing) => {
    const labels = { app: 'wiki' };
    const containers = [
      { name: 'app', image: 'app:1', volumeMounts: [{ name: 'data', mountPath: '/data', ...mount }] },
    ];
    const template = {
      metadata: { labels, ...podMetadata },
      spec: { containers, volumes: [{ name: 'data', ...source }] },
    };
    await shop.create(kind, 'wiki', { metadata, spec: { selector: { matchLabels: labels }, template } });
    await shop.rolledOut();
    const { phase, problems, incompleteNamespaces } = await tenant.backup('first', backup);
    expect([phase, problems, incompleteNamespaces]).toEqual(
      isMissing
        ? ['PartiallyFailed', [expect.stringContaining(`volume data of the ${kind} shop/wiki`)], ['shop']]
        : ['Completed', undefined, undefined],
    );
  });
});

describe('a namespace that is being deleted', () => {
  beforeEach(async () => {
    await shop.create('Secret', 'stripe', { stringData: { key: 'live' } });
    await shop.create('ConfigMap', 'stuck', { metadata: { finalizers: ['example.com/hold'] } });
  });

  test('gives no Completed backup, and its last whole one is kept and restored', async () => {
    const spec = { schedule: '0 * * * *', rpo: '2h', retention: { last: 2 }, template: ofShop };
    await rig.start('BackupSchedule', 'hourly', spec);
    await rig.settle('1h');
    await shop.delete('Namespace', 'shop');
    for (let hours = 0; hours < 4; hours++) await rig.settle('1h');
    expect(Object.values(await rig.stored())).toEqual(['Completed', 'PartiallyFailed', 'PartiallyFailed']);
    expect((await rig.statusOf('BackupSchedule', 'hourly')).reason).toBe('RpoBreached');

    await shop.patch('ConfigMap', 'stuck', { metadata: { finalizers: null } });
    await rig.settle();
    expect((await rig.restore('rescue', { scheduleName: 'hourly' })).phase).toBe('Completed');
    expect((await shop.secret('stripe')).data).toEqual({ key: btoa('live') });
  });

  test('is found out also if that begins during the backup', async () => {
    rig.intercept = async ({ path }) => {
      if (!path.endsWith('/secrets')) return;
      rig.intercept = undefined;
      await shop.delete('Namespace', 'shop').then(() => rig.world.controllers.settle());
    };
    expect(await rig.backup('torn', ofShop)).toMatchObject({
      phase: 'PartiallyFailed',
      incompleteNamespaces: ['shop'],
    });
  });
});

test.each([
  ['a StatefulSet', { includedResources: ['statefulsets'] }, ['claim shop/data-db-0']],
  ['PersistentVolumes', { includedResources: ['persistentvolumes'] }, ['claim shop/data-db-0', 'claim shop/spare']],
  ['a StatefulSet, with claims excluded', { includedResources: ['statefulsets'], excludedResources: ['pvc'] }, []],
  ['Secrets', { includedResources: ['secrets'] }, []],
])('a filter that names %s takes the claims that go with that', async (_, spec, expected) => {
  await shop.database();
  await shop.claim('spare');
  const status = await tenant.backup('first', spec);
  expect([status.phase, snapshotsOf(status)]).toEqual(['Completed', expected]);
});

describe('the cluster-scoped objects that a namespace needs', () => {
  const rbac = (kind, name) => ({ apiGroup: 'rbac.authorization.k8s.io', kind, name });
  const accountIn = (namespace) => ({ kind: 'ServiceAccount', namespace, name: 'agent' });
  const classes = async () => (await collect(shop.kube.list(priorityClasses))).map(({ metadata }) => metadata.name);

  async function lose() {
    await shop.remove('Deployment');
    await shop.kube.request({ method: 'DELETE', path: '/apis/scheduling.k8s.io/v1/priorityclasses' });
    for (const kind of ['ClusterRole', 'ClusterRoleBinding']) await shop.remove(kind);
  }

  beforeEach(async () => {
    for (const name of ['urgent', 'unrelated'])
      await shop.kube.create(priorityClasses, { metadata: { name }, value: 1000 });
    await shop.create('ServiceAccount', 'agent');
    await shop.create('ClusterRole', 'reader', { rules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['get'] }] });
    const binding = { roleRef: rbac('ClusterRole', 'reader'), subjects: ['shop', 'bank'].map(accountIn) };
    await shop.create('ClusterRoleBinding', 'agents', binding);
    await shop.workload('agent', { pod: { priorityClassName: 'urgent', serviceAccountName: 'agent' } });
  });

  test("come back with the platform's restore, and grant nothing to other namespaces", async () => {
    await rig.backup('first', ofShop);
    await lose();
    expect((await rig.restore('back', { backupName: 'first' })).phase).toBe('Completed');
    expect(await classes()).toEqual(['urgent']);
    expect((await shop.get('ClusterRole', 'reader')).rules).toHaveLength(1);
    expect((await shop.get('ClusterRoleBinding', 'agents')).subjects).toEqual([accountIn('shop')]);
  });

  test('are left as they are if they exist, also by an update', async () => {
    await rig.backup('first', ofShop);
    await shop.patch('ClusterRole', 'reader', { rules: [] });
    expect((await rig.restore('back', { backupName: 'first', existingResourcePolicy: 'update' })).phase).toBe(
      'Completed',
    );
    expect((await shop.get('ClusterRole', 'reader')).rules).toBeUndefined();
    expect((await shop.get('ClusterRoleBinding', 'agents')).subjects).toHaveLength(2);
  });

  test("are named by a tenant's backup, and its restore is not Completed without them", async () => {
    const needs = [
      'clusterrolebindings.rbac.authorization.k8s.io agents',
      'clusterroles.rbac.authorization.k8s.io reader',
      'priorityclasses.scheduling.k8s.io urgent',
    ];
    expect(await tenant.backup('first')).toMatchObject({ phase: 'Completed', needs });
    expect((await tenant.contents('first')).filter((each) => /Class|ClusterRole/.test(each))).toEqual([]);
    await lose();
    const { phase, details } = await tenant.restore('back', { backupName: 'first' });
    expect([
      phase,
      details
        .filter((line) => line.startsWith('fail'))
        .map((line) => line.split(':')[0])
        .sort(),
    ]).toEqual(['PartiallyFailed', needs.map((need) => `fail ${need}`)]);
  });
});

test('a file share and then an accident do not cost the backups that have the data', async () => {
  await shop.database();
  await rig.write(shop, 'data-db-0', 'orders');
  await rig.share(shop, 'uploads', 'photos');
  await tenant.start('BackupSchedule', 'nightly', { schedule: '0 2 * * *', retention: { last: 1 } });
  for (const wait of ['1d', '1d']) await rig.settle(wait);
  const [last] = Object.keys(await rig.stored());
  await shop.remove('StatefulSet');
  await shop.remove('PersistentVolumeClaim');
  for (const wait of ['1d', '14d', '15d']) await rig.settle(wait);
  expect(
    rig.notifications.filter(({ text }) => text.includes(`${last} is the last that has the claim shop/data-db-0`)),
  ).toHaveLength(1);

  await tenant.restore('back', { backupName: last });
  expect(await rig.contentOf(shop, 'data-db-0')).toBe('orders');
  await rig.settle('2d');
  expect(await rig.stored()).not.toHaveProperty(last);
});

test("one tenant's failing hook does not age the others' recovery point", async () => {
  const noisy = await rig.world.newPlace('noisy');
  await noisy.database();
  await shop.create('ConfigMap', 'state', { data: { day: 'Monday' } });
  const spec = { schedule: '0 2 * * *', rpo: '36h', template: { includedNamespaces: ['noisy', 'shop'] } };
  await rig.start('BackupSchedule', 'all', spec);
  await rig.settle('1d');
  await noisy.patch('Pod', 'db-0', { metadata: { annotations: { 'pre.hook.backup.velero.io/command': '["false"]' } } });
  await shop.patch('ConfigMap', 'state', { data: { day: 'Wednesday' } });
  for (const wait of ['1d', '1d']) await rig.settle(wait);
  expect((await rig.statusOf('BackupSchedule', 'all')).message).toMatch(/^The newest good backup of noisy is of/);

  await shop.delete('ConfigMap', 'state');
  expect((await rig.restore('shop', { scheduleName: 'all', ...ofShop })).phase).toBe('Completed');
  expect((await shop.get('ConfigMap', 'state')).data.day).toBe('Wednesday');
  expect((await rig.restore('both', { scheduleName: 'all', dryRun: true })).warnings[0]).toMatch(
    /^The newer backup all-/,
  );
});

test("a schedule's backup is whole only for the namespaces that it has", async () => {
  await shop.create('Secret', 'stripe');
  await rig.start('BackupSchedule', 'all', { schedule: '0 2 * * *', template: { includedNamespaces: ['s*'] } });
  await rig.settle('1d');
  await rig.share(await rig.world.newPlace('studio'), 'uploads', 'photos');
  await rig.removeNamespace(shop);
  await rig.settle('1d');
  expect((await rig.restore('all', { scheduleName: 'all' })).reason).toBe('BackupNotFound');
  expect((await rig.restore('shop', { scheduleName: 'all', ...ofShop })).phase).toBe('Completed');
  expect(await shop.secret('stripe')).toBeDefined();
});

test("the Secrets that Outrigger makes again do not stand in for a namespace's own", async () => {
  await rig.database(shop, 'pg', 'anchor');
  await shop.create('Secret', 'stripe');
  await tenant.start('BackupSchedule', 'nightly', { schedule: '0 2 * * *', retention: { last: 1 } });
  await rig.settle('1d');
  const [last] = Object.keys(await rig.stored());
  await shop.remove('Secret').then(() => rig.settle());
  for (const wait of ['1d', '1d']) await rig.settle(wait);
  expect([(await shop.list('Secret')).length, await tenant.contents(last)]).toEqual([
    2,
    expect.arrayContaining(['Secret/stripe']),
  ]);
});
