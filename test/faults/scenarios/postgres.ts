import { PostgresRig } from '../../support/postgres-rig.js';
import { fill, ordersIn, query } from '../../support/psql.js';

const DATABASE = { clusterRef: { name: 'orders' }, secretName: 'app' };
const TWO_INSTANCES = { version: '16', instances: 2 };

const scenario = (parts) => ({
  createRig: () => PostgresRig.create(),
  /** There is never a second cluster, and never a second password for the first. */
  async invariants(run) {
    expect(run.rig.rds.clusters.size).toBeLessThanOrEqual(1);
    for (const { resourceId } of run.rig.rds.clusters.values()) run.saw('clusters', resourceId);
    run.saw('passwords', (await run.place.secret('orders-admin'))?.data.password);
  },
  /** The harness does not know that RDS is still at work. */
  async whenIdle({ rig, place }) {
    for (let count = 0; count < 12; count++) {
      const conditions = (await place.list('PostgresCluster')).flatMap(({ status }) => status.conditions ?? []);
      if (!conditions.some(({ type }) => type === 'Reconciling')) return;
      await rig.sweep('2m');
    }
  },
  async endState({ rig, place }) {
    const [{ settings, instances }] = rig.rds.clusters.values();
    return {
      version: settings.EngineVersion,
      instances: instances.map(({ instanceClass }) => instanceClass),
      login: await query(await place.secret('orders-admin'), 'SELECT user'),
    };
  },
  tearDown: ({ rig }) => rig.dismiss(),
  ...parts,
});

/** No fault strikes a set-up, so RDS need not take its time there. */
const madeAtOnce =
  (spec) =>
  async ({ rig }) => {
    const { busyFor } = rig.rds;
    rig.rds.busyFor = 0;
    await rig.orders(spec);
    rig.rds.busyFor = busyFor;
  };
const editing =
  (spec) =>
  ({ place }) =>
    place.patch('PostgresCluster', 'orders', { spec });
const dataOf = async ({ place }) => ordersIn(await place.secret('app'));

export const SCENARIOS = {
  'a cluster that is made': scenario({
    stages: [({ place }) => place.create('PostgresCluster', 'orders', { spec: TWO_INSTANCES })],
  }),

  'a cluster whose class is changed': scenario({
    setUp: madeAtOnce(TWO_INSTANCES),
    stages: [editing({ instanceClass: 'db.r7g.large' })],
  }),

  'a cluster that loses a reader, and is upgraded': scenario({
    setUp: madeAtOnce(TWO_INSTANCES),
    stages: [editing({ instances: 1, version: '17' })],
  }),

  'a cluster that is deleted, and applied again': scenario({
    async setUp({ rig, place }) {
      await madeAtOnce({ deletionPolicy: 'Delete' })({ rig });
      await fill(await rig.database('app'));
      await place.delete('PostgresDatabase', 'app');
    },
    stages: [
      ({ place }) => place.delete('PostgresCluster', 'orders'),
      async ({ place }) => {
        await place.delete('Secret', 'orders-admin');
        await place.create('PostgresCluster', 'orders', { spec: {} });
      },
    ],
    afterwards: ({ rig }) => rig.database('app'),
    endState: dataOf,
  }),

  'a database and its rotations': scenario({
    setUp: madeAtOnce(),
    stages: [
      ({ place }) =>
        place.create('PostgresDatabase', 'app', {
          spec: { ...DATABASE, extensions: ['pgcrypto'], rotation: { schedule: '0 0 * * *' } },
        }),
      async ({ rig, place }) => (await fill(await place.secret('app')), rig.pass('1d')),
      async (run) => {
        run.isTampered = true;
        await query(await run.place.secret('app'), "SET ROLE NONE; ALTER ROLE CURRENT_USER PASSWORD 'other'");
        run.rig.pass('2h');
      },
    ],
    /** Whatever the Secret holds works. */
    async invariants(run) {
      const secret = await run.place.secret('app');
      run.saw('passwords', secret?.data.password);
      if (secret && !run.isTampered) await query(secret, 'SELECT 1');
    },
    /** A login that could not be tried is tried again within the minute. */
    whenIdle: ({ rig }) => rig.sweep('1m'),
    endState: dataOf,
  }),
};
