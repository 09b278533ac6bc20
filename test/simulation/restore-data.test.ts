import { pathOf } from '../../shared/kube/objects.js';
import { BackupsRig } from '../support/backups-rig.js';
import { EstateRig } from '../support/estate-rig.js';

// A restore is Completed only if the application has the backup's data.

let rig, shop, tenant;
beforeEach(async () => {
  rig = EstateRig.create();
  shop = await rig.world.newPlace('shop');
  tenant = rig.in(shop);
});

const backupName = 'first';
const ofShop = { includedNamespaces: ['shop'] };
const moving = { backupName, namespaceMapping: { shop: 'store' } };
const store = () => rig.placeOf('store');

test('a StatefulSet that is restored by kind, with or without PersistentVolumes, has its data', async () => {
  await shop.database();
  await rig.write(shop, 'data-db-0', 'orders');
  await rig.backup(backupName, ofShop);
  for (const [name, includedResources] of [
    ['alone', ['statefulsets']],
    ['both', ['statefulsets', 'persistentvolumes']],
  ]) {
    await shop.remove('StatefulSet').then(() => shop.remove('PersistentVolumeClaim'));
    const { phase } = await rig.restore(name, { backupName, includedResources, includeClusterResources: true });
    expect([phase, await rig.contentOf(shop, 'data-db-0')]).toEqual(['Completed', 'orders']);
  }
});

describe('a file share', () => {
  const metadata = { annotations: { 'outrigger.dev/snapshot': 'false' } };

  test('that is gone leaves its claim and its StatefulSet unmade', async () => {
    await rig.share(shop, 'data-db-0', 'photos', { policy: 'Delete' });
    await shop.database();
    await tenant.backup(backupName);
    await shop.remove('StatefulSet').then(() => shop.remove('PersistentVolumeClaim'));
    expect((await tenant.restore('back', { backupName })).phase).toBe('PartiallyFailed');
    expect([await shop.list('PersistentVolumeClaim'), await shop.workloads()]).toEqual([[], []]);
  });

  test("that was retained goes back to a tenant's own claim", async () => {
    await rig.share(shop, 'uploads', 'photos', { metadata });
    await tenant.backup(backupName);
    await shop.remove('PersistentVolumeClaim');
    expect([(await tenant.restore('back', { backupName })).phase, await rig.contentOf(shop, 'uploads')]).toEqual([
      'Completed',
      'photos',
    ]);
  });

  test.each([true, false])('follows a move, with its PersistentVolume deleted: %s', async (isDeleted) => {
    await rig.share(shop, 'uploads', 'photos', { metadata });
    await rig.backup(backupName, ofShop);
    await rig.removeNamespace(shop);
    if (isDeleted) await shop.remove('PersistentVolume');
    expect([(await rig.restore('move', moving)).phase, await rig.contentOf(store(), 'uploads')]).toEqual([
      'Completed',
      'photos',
    ]);
  });

  test('does not go to a copy in a cluster beside the source', async () => {
    await rig.share(shop, 'uploads', 'photos', { metadata });
    await rig.backup(backupName, ofShop);
    await rig.removeNamespace(shop).then(() => shop.remove('PersistentVolume'));
    const folder = rig.folder(backupName);
    await folder.write('manifest.json', { ...(await folder.read('manifest.json')), clusterId: 'another' });
    await new BackupsRig(rig.place, {}).restore('copy', { ...moving, from: { cluster: rig.cluster.alias } });
    expect([(await store().list('PersistentVolumeClaim')).length, await shop.list('PersistentVolume')]).toEqual([
      1,
      [],
    ]);
  });

  test('does not go to a copy while the original has it', async () => {
    await rig.share(shop, 'uploads', 'photos', { metadata });
    await rig.backup(backupName, ofShop);
    await rig.restore('copy', moving);
    expect([await rig.contentOf(shop, 'uploads'), await rig.contentOf(store(), 'uploads')]).toEqual([
      'photos',
      undefined,
    ]);
  });
});

describe('a status', () => {
  const name = { namespace: 'shop', name: 'main' };

  /** Gives the object after a backup, a deletion and a restore, and each version of it that an operator could have seen. */
  async function roundTrip(kind, group, status, { hasStatus = true, ...spec } = {}) {
    const type = await rig.defineKind(kind, group, { hasStatus });
    await shop.kube.create(type, { apiVersion: type.apiVersion, kind, metadata: name, spec: {}, status });
    const headers = { 'content-type': 'application/merge-patch+json' };
    if (hasStatus)
      await shop.kube.request({ method: 'PATCH', path: `${pathOf(type, name)}/status`, headers, body: { status } });
    await rig.backup(backupName, ofShop);
    await shop.kube.request({ method: 'DELETE', path: pathOf(type, name) });
    const versions = [];
    rig.intercept = async () => void versions.push(await shop.kube.get(type, name));
    expect((await rig.restore('back', { backupName, ...spec })).phase).toBe('Completed');
    return { object: await shop.kube.get(type, name), versions: versions.filter(Boolean) };
  }

  test.each([
    ['comes back where the kind has no subresource', { hasStatus: false }, { paid: 412 }],
    ['is left to its controller where it has one', {}, undefined],
    [
      'comes back if restoreStatus names the kind',
      { restoreStatus: { includedResources: ['payruns'] } },
      { paid: 412 },
    ],
    [
      'is left if restoreStatus excludes it',
      { restoreStatus: { includedResources: ['*'], excludedResources: ['payruns'] } },
      undefined,
    ],
  ])('%s', async (_, options, expected) =>
    expect((await roundTrip('PayRun', 'example.com', { paid: 412 }, options)).object.status).toEqual(expected),
  );

  test.each([
    ['Kafka', 'kafka.strimzi.io', { clusterId: 'kQHv733N' }, 'strimzi.io/pause-reconciliation'],
    [
      'Cluster',
      'postgresql.cnpg.io',
      { currentPrimary: 'main-2', targetPrimary: 'main-2', latestGeneratedNode: 3 },
      'cnpg.io/reconciliationLoop',
    ],
  ])('of a %s has its identity back before the operator may look', async (kind, group, identity, pause) => {
    const { object, versions } = await roundTrip(kind, group, { ...identity, phase: 'Healthy' });
    expect([object.status, object.metadata.annotations]).toEqual([identity, undefined]);
    expect(versions.filter(({ metadata, status }) => !status && !metadata.annotations?.[pause])).toEqual([]);
    expect(versions.some(({ status }) => !status)).toBe(true);
  });
});

test.each([
  ['PayRun', 'example.com', undefined, 'PartiallyFailed', 'other'],
  ['PayRun', 'example.com', 'update', 'Completed', 'first'],
  ['Kafka', 'kafka.strimzi.io', 'update', 'PartiallyFailed', 'other'],
])(
  'a %s in %s that exists with another status, under the policy %s, ends %s',
  async (kind, group, existingResourcePolicy, phase, id) => {
    const [type, name] = [await rig.defineKind(kind, group), { namespace: 'shop', name: 'main' }];
    const identify = async (clusterId) => shop.kube.replaceStatus(type, await shop.kube.get(type, name), { clusterId });
    await shop.kube.create(type, { apiVersion: type.apiVersion, kind, metadata: name, spec: {} });
    await identify('first');
    await rig.backup(backupName, ofShop);
    await identify('other');
    const status = await rig.restore('back', {
      backupName,
      existingResourcePolicy,
      restoreStatus: { includedResources: ['payruns'] },
    });
    expect([status.phase, (await shop.kube.get(type, name)).status.clusterId]).toEqual([phase, id]);
  },
);

describe('an object that differs', () => {
  test.each([
    [undefined, 'PartiallyFailed', 'damaged'],
    ['none', 'Completed', 'damaged'],
    ['update', 'Completed', 'good'],
  ])('with the policy %s ends %s', async (existingResourcePolicy, phase, mode) => {
    await shop.create('ConfigMap', 'site', { data: { mode: 'good' } });
    await tenant.backup(backupName);
    await shop.patch('ConfigMap', 'site', { data: { mode: 'damaged' } });
    const status = await tenant.restore('back', { backupName, existingResourcePolicy });
    expect([status.phase, (await shop.get('ConfigMap', 'site')).data.mode]).toEqual([phase, mode]);
    expect(status.message.includes('--existing-resource-policy update')).toBe(phase !== 'Completed');
  });

  test('is no conflict if every cluster makes its own', async () => {
    const system = rig.placeOf('kube-system');
    await system.create('ConfigMap', 'coredns', {
      metadata: { labels: { 'eks.amazonaws.com/component': 'coredns' } },
      data: { v: '1' },
    });
    await rig.backup(backupName, { includedNamespaces: ['kube-system'] });
    await system.patch('ConfigMap', 'coredns', { data: { v: '2' } });
    expect((await rig.restore('back', { backupName })).phase).toBe('Completed');
  });
});

describe('what is bound to the source cluster', () => {
  let bindings;
  const system = () => rig.placeOf('kube-system');
  const found = async (namespace = 'shop') =>
    [await shop.kube.get(bindings, { namespace, name: 'web' }), await system().get('ConfigMap', 'aws-auth')].map(
      Boolean,
    );

  beforeEach(async () => {
    bindings = await rig.defineKind('TargetGroupBinding', 'elbv2.k8s.aws');
    const { apiVersion, kind } = bindings;
    const { metadata } = await shop.kube.create(bindings, {
      apiVersion,
      kind,
      metadata: { namespace: 'shop', name: 'web' },
      spec: {},
    });
    await system().create('ConfigMap', 'aws-auth', { data: { mapRoles: 'of production' } });
    await rig.backup(backupName, { includedNamespaces: ['shop', 'kube-system'] });
    await shop.kube.delete(bindings, metadata).then(() => system().delete('ConfigMap', 'aws-auth'));
  });

  async function fromAnotherCluster(spec) {
    const folder = rig.folder(backupName);
    await folder.write('manifest.json', { ...(await folder.read('manifest.json')), clusterId: 'another' });
    return rig.restore('back', { backupName, ...spec });
  }

  test('comes back in that cluster', async () => {
    await rig.restore('back', { backupName });
    expect(await found()).toEqual([true, true]);
  });

  test('is left out of another, and listed', async () => {
    const { phase, details } = await fromAnotherCluster();
    expect([phase, await found(), details.filter((line) => line.startsWith('leftOut')).length]).toEqual([
      'Completed',
      [false, false],
      2,
    ]);
  });

  test('comes into another if its very kind is asked for', async () => {
    await fromAnotherCluster({ includedResources: ['targetgroupbindings.elbv2.k8s.aws', 'configmaps'] });
    expect(await found()).toEqual([true, false]);
  });

  test("is left out of a copy, which would take the original's targets", async () => {
    await rig.restore('copy', moving);
    expect((await found('store'))[0]).toBe(false);
  });
});
