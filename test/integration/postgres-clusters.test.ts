import { secretText } from '../../shared/kube/builtins.js';
import { PostgresRig } from '../support/postgres-rig.js';
import { fill, ORDERS, ordersIn, query } from '../support/psql.js';

const LARGE = { instances: 3, instanceClass: 'db.r7g.large' };

let rig, place;
beforeEach(async () => {
  rig = await PostgresRig.create();
  place = rig.place;
});
afterEach(() => rig.dismiss());
const only = () => [...rig.rds.clusters.values()][0];
const serves = async (name = 'orders') =>
  expect(await query(await place.secret(`${name}-admin`), 'SELECT 1 AS one')).toEqual([{ one: 1 }]);

test('a cluster is encrypted, private and protected, and its administrator is no superuser', async () => {
  await rig.orders({ version: '16', ...LARGE });
  const [cluster, ...instances] = rig.changes;
  expect(cluster).toMatchObject({
    EngineVersion: '16.8',
    StorageEncrypted: 'true',
    DeletionProtection: 'true',
    DBSubnetGroupName: 'sandbox',
    KmsKeyId: expect.stringContaining(':key/'),
    'VpcSecurityGroupIds.VpcSecurityGroupId.1': 'sg-0',
  });
  expect(instances.map(({ PubliclyAccessible }) => PubliclyAccessible)).toEqual(Array(3).fill('false'));
  const secret = await place.secret('orders-admin');
  expect(await query(secret, 'SELECT rolsuper FROM pg_roles WHERE rolname = user')).toEqual([{ rolsuper: false }]);
  expect(JSON.stringify([await rig.audit(), await rig.records.all(), await place.list('Event')])).not.toContain(
    secretText(secret, 'password'),
  );
});

test.each(['Retain', 'Delete'])(
  'with %s, deleting and applying it again gives the same data',
  async (deletionPolicy) => {
    await rig.orders({ deletionPolicy, instances: 2 });
    await fill(await rig.database('app'));
    await place.delete('PostgresCluster', 'orders');
    if (deletionPolicy === 'Delete') await rig.reach({ reason: 'InUse' });
    await place.delete('PostgresDatabase', 'app');
    await rig.reach(null);
    expect([rig.rds.clusters.size, rig.rds.snapshots.size]).toEqual(deletionPolicy === 'Delete' ? [0, 1] : [1, 0]);

    for (const name of ['app', 'orders-admin']) await place.delete('Secret', name);
    await rig.orders({ deletionPolicy });
    expect(await ordersIn(await rig.database('app'))).toEqual(ORDERS);
  },
);

test.each([
  ['snapshot', () => ({ snapshot: 'before' })],
  ['point in time', (identifier) => ({ pointInTime: { identifier, time: '2030-01-01T00:00:00Z' } })],
])('a cluster from a %s has the data, and is Ready only once its own Secret works', async (_, sourceOf) => {
  await rig.orders();
  await fill(await rig.database('app'));
  const { id } = only();
  await rig.callRds({
    Action: 'CreateDBClusterSnapshot',
    DBClusterIdentifier: id,
    DBClusterSnapshotIdentifier: 'before',
  });
  await rig.orders({ source: sourceOf(id) }, 'copy');
  await serves('copy');
  const [original, copy] = await Promise.all(['orders', 'copy'].map((name) => place.secret(`${name}-admin`)));
  expect(copy.data.password).not.toBe(original.data.password);

  await place.patch('PostgresDatabase', 'app', { spec: { clusterRef: { name: 'copy' } } });
  await rig.reach(undefined, 'app', 'PostgresDatabase');
  const secret = await place.secret('app');
  expect([secret.data.port, await ordersIn(secret)]).toEqual([copy.data.port, ORDERS]);
});

describe('a cluster that someone else made', () => {
  test('is adopted as it is, with a password that is given and never reset', async () => {
    await rig.makeForeignCluster(rig.owner);
    await place.create('PostgresCluster', 'orders', { spec: { adopt: 'legacy' } });
    await rig.reach({ reason: 'PasswordNeeded' });
    await place.create('Secret', 'orders-admin', { stringData: { password: 'mistaken' } });
    await rig.reach({ reason: 'PasswordRefused' });
    await place.patch('Secret', 'orders-admin', { stringData: { password: 'pass word é' } });
    await rig.reach();
    await serves();
    expect(rig.changes).toEqual([]);
  });
});
