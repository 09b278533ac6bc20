import { EstateRig } from '../support/estate-rig.js';
import { query } from '../support/psql.js';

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

describe('a PostgresCluster', () => {
  beforeEach(() => rig.database(shop, 'pg', 'anchor'));
  const sail = async () => query(await shop.secret('pg'), "INSERT INTO orders VALUES ('sail')");

  async function uninstall() {
    for (const kind of ['PostgresDatabase', 'PostgresCluster', 'Secret']) await shop.remove(kind);
  }

  test('starts from the snapshot after Aurora is lost, and the restore waits for that', async () => {
    await tenant.backup(backupName, { databases: [{ postgresCluster: 'pg' }] });
    await uninstall().then(() => rig.loseAurora());
    rig.postgres.rds.busyFor = 420_000;
    await tenant.start('Restore', 'back', { backupName });
    for (const wait of ['0s', '11m']) await rig.settle(wait);
    expect((await tenant.statusOf('Restore', 'back')).phase).toBe('InProgress');
    expect((await tenant.end('Restore', 'back')).phase).toBe('Completed');
    expect([await rig.rowIn(shop, 'pg'), rig.postgres.rds.clusters.size]).toEqual(['anchor', 1]);
  });

  test("gives a mapped namespace the backup's data, and never the original's address", async () => {
    await tenant.backup(backupName);
    await sail();
    const ports = new Set();
    rig.intercept = async () => void ports.add((await store().secret('pg'))?.data.port);
    expect((await rig.restore('copy', { ...moving, from: { namespace: 'shop' } })).phase).toBe('Completed');
    expect([await rig.rowIn(store(), 'pg'), await rig.rowIn(shop, 'pg')]).toEqual(['anchor', 'sail']);
    expect(ports).not.toContain((await shop.secret('pg')).data.port);
  });

  test('that finds its Aurora cluster again keeps the present data, and is no success unless that is accepted', async () => {
    await tenant.backup(backupName);
    await sail().then(uninstall);
    expect((await tenant.restore('back', { backupName })).details[0]).toMatch(/^fail postgresclusters.* exists/);
    expect(await rig.rowIn(shop, 'pg')).toBe('sail');
    const accepting = { backupName, restoreDatabases: false, existingResourcePolicy: 'none' };
    expect((await tenant.restore('accepting', accepting)).phase).toBe('Completed');
  });

  test('starts from the backup again, and not from the final snapshot of an earlier restore', async () => {
    await shop.patch('PostgresCluster', 'pg', { spec: { deletionPolicy: 'Delete' } });
    await rig.settle();
    await rig.backup(backupName, ofShop);
    for (const name of ['once', 'twice']) {
      await sail();
      await shop.delete('Namespace', 'shop');
      for (let count = 0; count < 5; count++) await rig.settle('3m');
      expect([(await rig.restore(name, { backupName })).phase, await rig.rowIn(shop, 'pg')]).toEqual([
        'Completed',
        'anchor',
      ]);
    }
  });

  test('of which the backup has no snapshot is not made, and neither is its database', async () => {
    await tenant.backup(backupName, { snapshotDatabases: false });
    await uninstall().then(() => rig.loseAurora());
    expect(await tenant.restore('back', { backupName })).toMatchObject({
      phase: 'PartiallyFailed',
      counts: { fail: 2 },
    });
    expect([await shop.list('PostgresCluster'), await shop.list('PostgresDatabase')]).toEqual([[], []]);
  });

  test('whose object has outlived its Aurora cluster gets the copy that restoreDatabases asks for', async () => {
    await tenant.backup(backupName);
    await rig.loseAurora();
    expect((await tenant.restore('back', { backupName })).phase).toBe('PartiallyFailed');
    await tenant.restore('copy', { backupName, restoreDatabases: true });
    const copies = [...rig.postgres.rds.clusters.values()].filter(({ id }) => id.includes('-restored-'));
    expect(copies.map(({ server }) => JSON.stringify(server.data).includes('anchor'))).toEqual([true]);
  });

  test('is no success beside a PostgresDatabase that the mapped namespace had already', async () => {
    await rig.backup(backupName, ofShop);
    await rig.world.newPlace('store');
    await store().create('PostgresDatabase', 'pg', { spec: { clusterRef: { name: 'pg' }, secretName: 'pg' } });
    expect((await rig.restore('copy', moving)).details[0]).toMatch(/^fail postgresdatabases.*with another database/);
  });

  test('comes with a selected Deployment that uses its Secret', async () => {
    const containers = [{ name: 'app', image: 'app:1', envFrom: [{ secretRef: { name: 'pg' } }] }];
    await shop.workload('web', { pod: { containers } });
    await shop.patch('Deployment', 'web', { metadata: { labels: { app: 'web' } } });
    const labelSelector = { matchLabels: { app: 'web' } };
    await tenant.backup(backupName, { labelSelector });
    await uninstall().then(() => rig.loseAurora());
    expect(await tenant.restore('back', { backupName, labelSelector })).toMatchObject({
      phase: 'Completed',
      counts: { create: 2 },
    });
    expect(await rig.rowIn(shop, 'pg')).toBe('anchor');
  });

  test('fails a drill once its snapshot is gone', async () => {
    await tenant.backup(backupName);
    expect((await tenant.restore('before', { backupName, drill: true })).phase).toBe('Completed');
    rig.postgres.rds.snapshots.clear();
    expect((await tenant.restore('after', { backupName, drill: true })).phase).toBe('PartiallyFailed');
  });
});

test("originalNamespace opens no other tenant's database on a shared cluster", async () => {
  await rig.place.create('PostgresCluster', 'shared', { spec: { allowedNamespaces: ['*'] } });
  const clusterRef = { namespace: 'outrigger-system', name: 'shared' };
  await rig.database(shop, 'app', 'anchor', { cluster: false, spec: { clusterRef } });
  const thief = await rig.world.newPlace('thief');
  await thief.create('PostgresDatabase', 'app', { spec: { clusterRef, secretName: 'app', originalNamespace: 'shop' } });
  await rig.settle();
  expect([await rig.rowIn(thief, 'app'), await rig.rowIn(shop, 'app')]).toEqual(['', 'anchor']);
});

test.each([{ drill: true }, {}])('%j of a backup that lacks its database is no success', async (spec) => {
  await tenant.backup(backupName, { databases: [{ rdsCluster: 'absent' }] });
  expect(await tenant.restore('back', { backupName, ...spec })).toMatchObject({
    phase: 'PartiallyFailed',
    problems: [expect.stringContaining('The rdsCluster absent has no snapshot')],
  });
});
