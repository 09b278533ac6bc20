import { EstateRig } from '../support/estate-rig.js';
import { checkPair } from '../support/invariants.js';
import { Rig } from '../support/rig.js';
import { SecretsRig } from '../support/secrets-rig.js';
import { world } from '../support/worlds/current.js';

// A namespace that is recreated under an old name gets nothing of the earlier one, until the platform team passes it on.

async function recreate(rig, place) {
  const { uid } = (await place.get('Namespace', place.namespace)).metadata;
  await place.delete('Namespace', place.namespace);
  for (let round = 0; round < 3; round++) await rig.sweep('1m').then(() => world().controllers.settle());
  await world().newPlace(place.namespace);
  return () =>
    place.patch('Namespace', place.namespace, { metadata: { annotations: { 'outrigger.dev/inherits-from': uid } } });
}

describe('backups', () => {
  let rig, preview, tenant;
  const NIGHTLY = { schedule: '0 2 * * *', retention: { last: 1 }, keepLastCopyFor: '1h' };
  const key = async () => (await preview.secret('stripe'))?.data.key;

  beforeEach(async () => {
    rig = EstateRig.create();
    tenant = rig.in((preview = await rig.world.newPlace('preview')));
    await preview.create('Secret', 'stripe', { data: { key: 'Zmlyc3Q=' } });
    await tenant.backup('first');
  });

  async function asOfTheRelease() {
    const folder = tenant.folder('first');
    const { namespaceUid, gaps, contents, ...older } = await folder.read('manifest.json');
    expect([namespaceUid, gaps, contents]).not.toContain(undefined);
    await folder.write('manifest.json', { ...older, format: 1 });
  }

  test.each([
    ['this release', () => {}],
    ['release 0.1.0', asOfTheRelease],
  ])('of %s restore only once they are passed on', async (_, prepare) => {
    await prepare();
    const passOn = await recreate(rig, preview);
    expect([(await tenant.restore('theft', { backupName: 'first' })).reason, await key()]).toEqual([
      'NotAllowed',
      undefined,
    ]);
    expect((await tenant.backup('first')).reason).toBe('NameTaken');
    await passOn();
    expect([(await tenant.restore('granted', { backupName: 'first' })).phase, await key()]).toEqual([
      'Completed',
      'Zmlyc3Q=',
    ]);
  });

  test("of a schedule are neither restored nor deleted by its successor's", async () => {
    await tenant.start('BackupSchedule', 'nightly', NIGHTLY);
    await rig.settle('1d');
    const before = await rig.stored();
    await recreate(rig, preview);
    expect([(await tenant.restore('theft', { scheduleName: 'nightly' })).reason, await key()]).toEqual([
      'NotAllowed',
      undefined,
    ]);
    await tenant.start('BackupSchedule', 'nightly', NIGHTLY);
    for (const wait of ['1d', '1d']) await rig.settle(wait);
    expect(await rig.stored()).toMatchObject(before);
  });

  test("an earlier Restore's result is not shown as one's own", async () => {
    await tenant.restore('back', { backupName: 'first' });
    await recreate(rig, preview);
    const { phase, details } = await tenant.restore('back', { backupName: 'first' });
    expect([phase, details]).toEqual(['Failed', undefined]);
  });

  test.each([true, false])(
    "the platform's restore passes them on, with the namespace recreated: %s",
    async (isRecreated) => {
      await (isRecreated ? recreate(rig, preview) : rig.removeNamespace(preview));
      if (isRecreated)
        await preview.patch('Namespace', 'preview', {
          metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'new' } },
        });
      expect(
        (
          await rig.restore('back', {
            backupName: 'first',
            from: { namespace: 'preview' },
            existingResourcePolicy: 'update',
          })
        ).phase,
      ).toBe('Completed');
      await preview.delete('Secret', 'stripe');
      expect([(await tenant.restore('own', { backupName: 'first' })).phase, await key()]).toEqual([
        'Completed',
        'Zmlyc3Q=',
      ]);
    },
  );
});

describe('databases', () => {
  const clusterRef = { namespace: 'outrigger-system', name: 'shared' };

  test.each([
    ['on a cluster of its own', {}, 'PostgresCluster'],
    ['on a shared cluster', { cluster: false, spec: { clusterRef } }, 'PostgresDatabase'],
  ])('%s', async (_, options, refused) => {
    const rig = EstateRig.create();
    const preview = await rig.world.newPlace('preview');
    if (options.spec) await rig.place.create('PostgresCluster', 'shared', { spec: { allowedNamespaces: ['*'] } });
    await rig.database(preview, 'pg', 'anchor', options);
    const passOn = await recreate(rig, preview);
    if (!options.spec) await preview.create('PostgresCluster', 'pg', { spec: {} });
    await preview.create('PostgresDatabase', 'pg', {
      spec: { clusterRef: { name: 'pg' }, secretName: 'pg', ...options.spec },
    });
    await rig.settle('1m');
    expect([(await preview.ready('pg', refused)).reason, await preview.list('Secret')]).toEqual(['NotAllowed', []]);

    await rig.database(preview, 'fresh', 'of the second team', options);
    const { spec } = await preview.get('PostgresDatabase', 'fresh');
    await preview.delete('PostgresDatabase', 'fresh').then(() => preview.create('PostgresDatabase', 'fresh', { spec }));
    await rig.settle('2h');
    expect((await preview.ready('fresh', 'PostgresDatabase')).status).toBe('True');
    await passOn();
    for (const wait of ['6m', '2m']) await rig.settle(wait);
    expect(await rig.rowIn(preview, 'pg')).toBe('anchor');
  });

  test('are not snapshotted, and their snapshots start no cluster', async () => {
    const rig = EstateRig.create();
    const preview = await rig.world.newPlace('preview');
    await rig.database(preview, 'pg', 'anchor');
    await rig.in(preview).backup('first');
    const [[rdsCluster], [snapshot]] = [rig.postgres.rds.clusters.keys(), rig.postgres.rds.snapshots.keys()];
    await recreate(rig, preview);
    const sources = { a: { snapshot }, b: { pointInTime: { identifier: rdsCluster } } };
    for (const [name, source] of Object.entries(sources))
      await preview.create('PostgresCluster', name, { spec: { source } });
    await preview.create('PostgresCluster', 'c', { spec: { adopt: rdsCluster } });
    await rig.settle();
    for (const name of ['a', 'b', 'c'])
      expect((await preview.ready(name, 'PostgresCluster')).reason).toBe('NotAllowed');
    await rig.in(preview).backup('theft', { databases: [{ rdsCluster }] });
    expect([rig.postgres.rds.clusters.size, rig.postgres.rds.snapshots.size]).toEqual([1, 1]);
  });
});

test('secrets in Secrets Manager', async () => {
  const rig = await SecretsRig.create();
  const [old, fresh] = [rig.id('old'), rig.id('fresh')];
  await rig.store(old, '{"key":"first"}');
  await rig.manage([{ secretId: old }]);
  const passOn = await recreate(rig, rig.place);
  await rig.store(fresh, '{"key":"second"}');
  rig.pass('1s');
  expect([(await rig.manage([{ secretId: old }])).reason, await rig.place.secret('app')]).toEqual([
    'NotAllowed',
    undefined,
  ]);

  await rig.place.create('ManagedSecret', 'own', { spec: { secretName: 'own', sources: [{ secretId: fresh }] } });
  await rig.reconcile('own');
  expect((await rig.place.secret('own')).data.key).toBe(btoa('second'));
  await passOn().then(() => rig.sweep('5m'));
  expect(await rig.data()).toEqual({ key: 'first' });
});

test('a new table does not give a namespace the secrets of the earlier one', async () => {
  const rig = await SecretsRig.create();
  const secretId = rig.id('old');
  await rig.store(secretId, '{"key":"first"}');
  await rig.manage([{ secretId }]);
  await rig.sweep('10m');
  await recreate(rig, rig.place);

  rig.options.table.restore([]);
  await rig.sweep('1m');
  expect([(await rig.manage([{ secretId }])).reason, await rig.place.secret('app')]).toEqual(['NotAllowed', undefined]);
});

describe('a managed CA', () => {
  const managedCA = { commonName: 'Root' };

  async function apply(rig, metadata) {
    await rig.place.create('Issuer', 'ca', { metadata, spec: { managedCA } });
    await rig.place.certificate('web', { issuerRef: { name: 'ca' } });
    for (const wait of ['0s', '0s']) await rig.sweep(wait);
    return (await rig.place.get('Issuer', 'ca')).status;
  }

  test('signs nothing for a successor', async () => {
    const rig = await Rig.create();
    const { caCertificate } = await apply(rig);
    const passOn = await recreate(rig, rig.place);
    await apply(rig);
    expect([(await rig.place.ready('ca', 'Issuer')).reason, await rig.place.secret('web-tls')]).toEqual([
      'NotAllowed',
      undefined,
    ]);
    await passOn();
    for (const wait of ['5m', '0s']) await rig.sweep(wait);
    expect(atob((await rig.place.secret('web-tls')).data['ca.crt'])).toBe(caCertificate);
  });

  test('that is restored into another cluster makes no new root, and takes over the old once the predecessor is named', async () => {
    const first = await Rig.create();
    const { place } = first;
    const { caCertificate } = await apply(first);
    const { serialNumber } = checkPair(await place.secret('web-tls'));
    const backups = EstateRig.create().in(place);
    await backups.backup('first');
    for (const kind of ['Certificate', 'Issuer', 'Secret']) await place.remove(kind);

    const second = new Rig(place, {});
    await backups.start('Restore', 'back', { backupName: 'first' });
    await second.sweep();
    expect(await backups.end('Restore', 'back')).toMatchObject({
      phase: 'PartiallyFailed',
      problems: [expect.stringContaining('predecessor')],
    });
    expect(checkPair(await place.secret('web-tls')).serialNumber).toBe(serialNumber);

    second.cluster.predecessor = first.cluster.alias;
    for (const wait of ['5m', '0s']) await second.sweep(wait);
    expect((await place.get('Issuer', 'ca')).status.caCertificate).toBe(caCertificate);
    expect([(await place.ready('web')).status, checkPair(await place.secret('web-tls')).serialNumber]).toEqual([
      'True',
      serialNumber,
    ]);
  });
});
