import { loopbackPair } from '../../sandbox/host/loopback-pair.js';
import { secretText } from '../../shared/kube/builtins.js';
import { Place } from '../support/cluster.js';
import { eventually, nextSecond } from '../support/eventually.js';
import { PostgresRig } from '../support/postgres-rig.js';
import { fill, ORDERS, ordersIn, query } from '../support/psql.js';

const KIND = 'PostgresDatabase';

let rig, place;
beforeEach(async () => {
  rig = await PostgresRig.create();
  place = rig.place;
  rig.rds.busyFor = 0;
  await rig.orders();
});
afterEach(() => rig.dismiss());

const reach = (expected, name = 'app') => rig.reach(expected, name, KIND);
const asAdmin = async (statements) => query(await place.secret('orders-admin'), statements);
const renew = () => rig.command('renew', 'app', { kind: KIND });

test("a tenant connects over verified TLS, and cannot enter another's database", async () => {
  const [a, b] = [await rig.database('a'), await rig.database('b')];
  await fill(a);
  await expect(query(b, 'SELECT 1', { database: secretText(a, 'dbname') })).rejects.toThrow(
    'permission denied for database',
  );
  await expect(query(b, `SET ROLE "${secretText(a, 'dbname')}"`)).rejects.toThrow('permission denied');
  for (const database of ['postgres', 'template1'])
    await expect(query(b, 'SELECT 1', { database })).rejects.toThrow('permission denied for database');
  await expect(query(b, 'CREATE DATABASE more')).rejects.toThrow('permission denied');

  await query(a, `GRANT CONNECT ON DATABASE "${secretText(a, 'dbname')}" TO PUBLIC`);
  await rig.sweep('61m');
  await expect(query(b, 'SELECT 1', { database: secretText(a, 'dbname') })).rejects.toThrow('permission denied');
});

test('the administrator does not connect to a server whose certificate is not from its roots', async () => {
  rig.cluster.postgres.caBundle = loopbackPair().cert;
  await rig.reach({ reason: 'Unreachable', message: expect.stringContaining('certificate') });
});

test("a client that reconnects without pause sees no failed login through three rotations, and uses the other login's table", async () => {
  await fill(await rig.database('app', { rotation: { schedule: '0 3 1 * *' } }));
  const [logins, failures] = [[], []];
  let isRunning = true;
  const client = (async () => {
    while (isRunning) {
      const secret = await place.secret('app');
      await query(secret, 'ALTER TABLE orders SET (fillfactor = 90); SELECT session_user').then(
        ([{ session_user }]) => logins.at(-1) === session_user.at(-1) || logins.push(session_user.at(-1)),
        ({ message }) => failures.push(message),
      );
    }
  })();
  const first = await place.secret('app');
  try {
    for (const [index, rotate] of [
      () => rig.sweep('1d'),
      () => rig.sweep('31d'),
      () => (rig.pass('5m'), renew()),
    ].entries()) {
      await eventually(() => expect(logins).toHaveLength(index + 1));
      await rotate();
    }
    await eventually(() => expect(logins).toEqual(['a', 'b', 'a', 'b']));
  } finally {
    isRunning = false;
    await client;
  }
  expect([failures, (await rig.status('app', KIND)).revision]).toEqual([[], 4]);
  await expect(ordersIn(first)).rejects.toThrow('password authentication failed');
});

test('a rotation waits until pods can have the present login', async () => {
  await rig.database('app', { restartDependents: true, guardrails: { approval: 'Required' } });
  await place.workload('web', { pod: { volumes: [{ name: 'db', secret: { secretName: 'app' } }] } });
  await place.rolledOut();
  await nextSecond();
  const revisionAfter = async (wait) => (await rig.sweep(wait), (await rig.status('app', KIND)).revision);
  await renew();
  expect([await revisionAfter('4m'), await revisionAfter('2m')]).toEqual([1, 2]);
  await renew();
  expect(await revisionAfter('1h')).toBe(2);
  await reach({ message: expect.stringContaining('until Deployment web has') });
  await rig.api('approve', { plan: (await rig.status('app', KIND)).plan.id });
  await rig.drain();
  await place.rolledOut();
  expect(await revisionAfter('1m')).toBe(3);
});

test('a Secret that is lost comes back as pods know it, and a password that was changed is put back', async () => {
  await rig.database('app');
  rig.pass('5m');
  await renew();
  const { data } = await place.secret('app');
  await place.delete('Secret', 'app');
  await rig.sweep('1m');
  expect((await place.secret('app')).data).toEqual(data);

  await fill({ data });
  await asAdmin(`ALTER ROLE "${secretText({ data }, 'username')}" NOLOGIN PASSWORD 'other'`);
  await rig.sweep('61m');
  expect(await ordersIn({ data })).toEqual(ORDERS);
});

test('a Secret whose password cannot be had again, or is from an earlier turn, breaks no running pod', async () => {
  const first = await rig.database('app');
  await place.delete('Secret', 'orders-admin');
  await rig.reach();
  await place.delete('Secret', 'app');
  await reach();
  await fill(first);
  expect(await ordersIn(await place.secret('app'))).toEqual(ORDERS);

  await place.patch(KIND, 'app', { spec: { secretName: 'other' } });
  for (let count = 0; count < 2; count++) await reach().then(() => (rig.pass('5m'), renew()));
  const live = await place.secret('other');
  await place.patch(KIND, 'app', { spec: { secretName: 'app' } });
  await reach();
  expect([(await place.secret('app')).data, await ordersIn(live)]).toEqual([live.data, ORDERS]);
});

test('an address or a user that is written into the Secret is not believed', async () => {
  const { data } = await rig.database('app');
  await place.patch('Secret', 'app', {
    stringData: { port: '1', username: 'outrigger', password: 'chosen-by-tenant' },
  });
  await reach();
  expect((await place.secret('app')).data).toEqual(data);
  await asAdmin('SELECT 1');
});

test('a database that has been dropped is not replaced by an empty one', async () => {
  await asAdmin(`DROP DATABASE "${secretText(await rig.database('app'), 'dbname')}"`);
  await reach({ reason: 'DatabaseLost' });
});

test('a trusted extension is created, and one that is refused leaves the Secret working', async () => {
  const secret = await rig.database('app', { extensions: ['pgcrypto', 'uuid-ossp'] });
  expect(await query(secret, "SELECT length(digest('a', 'sha256'))")).toEqual([{ length: 32 }]);
  for (const name of ['file_fdw', 'absent']) {
    await place.patch(KIND, 'app', { spec: { extensions: [name, 'citext'] } });
    await reach({ reason: 'ExtensionRefused', message: expect.stringContaining(name) });
  }
  expect(await query(secret, "SELECT 'a'::citext = 'A' AS same")).toEqual([{ same: true }]);
  rig.cluster.postgres.extensions = ['hstore'];
  await place.patch(KIND, 'app', { spec: { extensions: ['hstore'] } });
  await reach();
  expect(await query(secret, "SELECT extowner::regrole FROM pg_extension WHERE extname = 'hstore'")).toEqual([
    { extowner: 'outrigger' },
  ]);
});

test('any name that Kubernetes takes has a database of its own', async () => {
  const names = ['a.b', 'a-b', '0', `${'x'.repeat(60)}.${'y'.repeat(60)}.1`, `${'x'.repeat(60)}.${'y'.repeat(60)}.2`];
  for (const name of names) await fill(await rig.database(name));
  expect(await asAdmin("SELECT count(*)::int FROM pg_database WHERE datname LIKE 'test%'")).toEqual([
    { count: names.length },
  ]);
});

test("a cluster in another namespace is used only if it is the platform's, and names this one", async () => {
  const system = new Place(place.state, place.alias, 'outrigger-system');
  const name = place.namespace;
  const settle = async () => {
    for (let count = 0; count < 2; count++) await rig.invoke({ ...rig.hint(name), namespace: system.namespace });
  };
  try {
    await system.create('PostgresCluster', name, { spec: { allowedNamespaces: ['other-*'] } });
    await settle();
    await place.create(KIND, 'app', { spec: { clusterRef: { name, namespace: system.namespace }, secretName: 'app' } });
    await reach({ reason: 'ClusterNotFound' });
    await system.patch('PostgresCluster', name, { spec: { allowedNamespaces: ['test-*'] } });
    await reach();
    await fill(await place.secret('app'));
  } finally {
    await system.delete('PostgresCluster', name);
    system.connection.close();
  }
});

test('at rest it writes nothing, and no password is ever recorded', async () => {
  const secret = await rig.database('app');
  rig.writes = [];
  rig.around = (call, send) => (call.service === 'sql' && call.isWrite && rig.writes.push('sql'), send());
  await rig.sweep('25h');
  expect(rig.writes).toEqual([]);
  expect(JSON.stringify([await rig.audit(), await rig.records.all(), await place.list('Event')])).not.toContain(
    secretText(secret, 'password'),
  );
});
