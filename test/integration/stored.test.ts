import { httpRoutes } from '../../functions/canaries/deployment/routers/types.js';
import { recordIn } from '../../functions/etcd/record.js';
import { secretText } from '../../shared/kube/builtins.js';
import { BackupsRig } from '../support/backups-rig.js';
import { CanaryRig } from '../support/canary-rig.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { EtcdRig } from '../support/etcd-rig.js';
import { eventually } from '../support/eventually.js';
import { configMap, FleetRig } from '../support/fleet-rig.js';
import { freeze, thaw } from '../support/frozen.js';
import { verdictOn } from '../support/openssl.js';
import { PolicyRig } from '../support/policy-rig.js';
import { PostgresRig } from '../support/postgres-rig.js';
import { fill, ORDERS, ordersIn } from '../support/psql.js';
import { fixtureText, IS_FREEZING, RELEASES, saveFixture } from '../support/releases.js';
import { Rig } from '../support/rig.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';
import { SecretsRig } from '../support/secrets-rig.js';
import { installKind } from '../support/syncs.js';
import { noTraces, setImage, tracesIn } from '../support/web.js';

// `store` ran once, in the release that is named. `open` goes on from what that left, with today's code.

const READY = { type: 'Ready', status: 'True' };
const CONTENT = { data: { greeting: 'Grüß Gott' }, binaryData: { bytes: 'AAH+/w==' } };

const CASES = {
  certificates: {
    Rig,
    async store(rig) {
      await rig.place.issuer('managed', { managedCA: { commonName: 'Fixture Root' } });
      await rig.place.certificate('web', { issuerRef: { name: 'managed' } });
      await rig.sweep();
      await rig.place.becomes('web');
      await rig.command('pause', 'web', { reason: 'For the upgrade' });
    },
    async open(rig) {
      const before = await rig.place.secret('web-tls');
      await rig.sweep();
      expect([await rig.place.secret('web-tls'), await rig.place.ready('web')]).toMatchObject([
        before,
        { status: 'True' },
      ]);
      expect(await rig.api('resource', rig.address('web'))).toMatchObject({ pauses: [{ reason: 'For the upgrade' }] });

      await rig.command('resume', 'web');
      await rig.sweep('61d');
      const renewed = await rig.place.secret('web-tls');
      expect(renewed.data['tls.crt']).not.toBe(before.data['tls.crt']);
      expect(verdictOn(renewed, rig.now, { ca: secretText(before, 'ca.crt') })).toBe('OK');
    },
  },
  secrets: {
    Rig: SecretsRig,
    async store(rig) {
      await rig.store(rig.id('db'), 'first');
      await rig.manage([{ secretId: rig.id('db') }]);
    },
    async open(rig) {
      const before = await rig.place.secret('app');
      await rig.sweep();
      expect([await rig.place.secret('app'), await rig.ready()]).toMatchObject([before, { status: 'True' }]);
      await rig.put(rig.id('db'), 'second');
      await rig.sweep('1m');
      expect(await rig.data()).toEqual({ value: 'second' });
    },
  },
  backups: {
    Rig: BackupsRig,
    folder: (rig) => `backups/${rig.cluster.alias}/`,
    async store(rig) {
      await rig.place.create('ConfigMap', 'content', CONTENT);
      await rig.place.create('Secret', 'password', { stringData: { value: 'open sesame' } });
      await rig.backup('first');
    },
    async open(rig) {
      await rig.place.delete('ConfigMap', 'content');
      await rig.place.delete('Secret', 'password');
      await rig.sweep();
      expect(await rig.stored()).toEqual({ first: 'Completed' });
      expect(await rig.restore('back', { backupName: 'first' })).toMatchObject({ phase: 'Completed' });
      expect(await rig.place.get('ConfigMap', 'content')).toMatchObject(CONTENT);
      expect(secretText(await rig.place.secret('password'), 'value')).toBe('open sesame');
    },
  },
  containment: {
    Rig: ContainmentRig,
    async store(rig) {
      await rig.webWithConfig();
      await rig.runbook('book', { steps: [{ rollback: web }], cooldown: '0s' });
      await rig.prove();
      await rig.deploy('app:2');
      await rig.run('book');
      await rig.reach(['Succeeded']);
    },
    async open(rig) {
      await rig.sweep();
      await rig.undo((await rig.runs())[0].metadata.name);
      await rig.reach(['Undone']);
      expect(await rig.image()).toBe('app:2');
      await rig.run('book');
      await rig.reach(['Undone', 'Succeeded']);
      expect(await rig.image()).toBe('app:1');
    },
  },
  rightsizing: {
    Rig: RightsizingRig,
    async store(rig) {
      rig.use('150m', '400Mi');
      await rig.web({ requests: { cpu: '1', memory: '2Gi' } });
      await rig.rightsizer({ mode: 'Recommend' });
      expect(await rig.status()).toMatchObject({ confidence: 'High' });
    },
    /** CloudWatch now has none of that usage. */
    async open(rig) {
      await rig.place.kubectl(
        `patch rightsizer web -n ${rig.place.namespace} --subresource=status --type=merge -p {"status":{"containers":null}}`,
      );
      await rig.sweep('1h');
      expect(await rig.status()).toMatchObject({
        confidence: 'High',
        containers: [{ requests: { cpu: '168m', memory: '440Mi' } }],
      });
    },
  },
  canaries: {
    Rig: CanaryRig,
    kinds: ['ReplicaSet', 'Service', 'HTTPRoute'],
    prepare: (rig) => installKind(rig.place, httpRoutes),
    async store(rig) {
      await rig.canary(await rig.deployment('httpRoute'), { stepWeights: [20, 50] });
      await rig.reach({ conditions: expect.arrayContaining([expect.objectContaining(READY)]) });
      await setImage(rig.place, 'app:2');
      await rig.reach({ weight: 20 });
    },
    /** In the middle of a release, which is then taken back. */
    async open(rig) {
      rig.router = 'httpRoute';
      await rig.alarm('slo', 'OK');
      await rig.reach({ weight: 50 });
      expect(await rig.traffic()).toEqual({ 'app:1': 50, 'app:2': 50 });
      await rig.alarm('slo', 'ALARM');
      await rig.reach({ phase: 'RolledBack' });
      await eventually(async () => {
        await rig.sweep('1m');
        expect(await tracesIn(rig.place, 'httpRoute')).toEqual(noTraces('httpRoute'));
      });
      expect(await rig.traffic()).toEqual({ 'app:1': 100 });
    },
    tearDown: (rig) => rig.forgetAll(),
  },
  postgres: {
    Rig: PostgresRig,
    async store(rig) {
      const deeds = rig.noteDeeds();
      await rig.orders();
      await rig.database('app', { rotation: { schedule: '0 0 * * *' } });
      return deeds();
    },
    async open(rig, deeds) {
      await rig.repeatDeeds(deeds);
      const loginIn = async (name) => ['username', 'password'].map(secretText.bind(null, await rig.place.secret(name)));
      const logins = () => Promise.all(['orders-admin', 'app'].map(loginIn));
      const before = await logins();
      await rig.reach();
      await rig.reach(undefined, 'app', 'PostgresDatabase');
      expect([await logins(), rig.changes]).toEqual([before, []]);

      await fill(await rig.place.secret('app'));
      await rig.sweep('1d');
      expect((await loginIn('app'))[0]).not.toBe(before[1][0]);
      expect(await ordersIn(await rig.place.secret('app'))).toEqual(ORDERS);
    },
    tearDown: (rig) => rig.dismiss(),
  },
  etcd: {
    Rig: EtcdRig,
    folder: (rig) => `etcd/${rig.cluster.alias}/`,
    async store(rig) {
      await rig.locks({ size: 1, snapshots: { schedule: '0 * * * *' } });
      await rig.fill();
      await rig.sweep('1h');
    },
    /** The volume is no part of the fixture, so the member's record must keep an empty cluster from taking its place. */
    async open(rig) {
      expect(recordIn(await rig.place.get('ConfigMap', 'locks-etcd-1'))).toMatchObject({ phase: 'voting' });
      for (const wait of ['1m', '10m']) await rig.sweep(wait);
      await rig.reach({ reason: 'QuorumLost' });
      await rig.locks({ size: 1, restore: { cluster: 'locks' } }, 'copy');
      expect(await rig.value('copy')).toBe('kept');
    },
  },
  fleet: {
    Rig: FleetRig,
    folder: (rig) => `fleet/${rig.name}/`,
    async store(rig) {
      await rig.roll([configMap('stays'), configMap('goes')]);
      await rig.reach();
    },
    async open(rig) {
      const both = { stays: { key: 'value' }, goes: { key: 'value' } };
      await rig.place.delete('ConfigMap', 'stays');
      await rig.sweep('6m');
      expect(await rig.configMaps()).toEqual(both);

      await rig.roll([configMap('stays', { key: 'new' }), { ...configMap('x'), kind: 'Service', data: undefined }]);
      await rig.reach({ reason: 'RolledBack' });
      expect(await rig.configMaps()).toEqual(both);
      await rig.roll([configMap('stays')]);
      await rig.reach();
      expect(await rig.configMaps()).toEqual({ stays: both.stays });
    },
    tearDown: (rig) => rig.dismiss(),
  },
  policies: {
    Rig: PolicyRig,
    async store(rig) {
      await rig.place.workload(rig.name, { image: 'op:1.0' });
      await rig.place.rolledOut();
      await rig.apply({ mode: 'Enforce', operators: [{ name: rig.name, rollbackOnFailure: true, timeout: '1m' }] });
      await rig.reach();
      await rig.sweep('5m');
    },
    /** The upgrade comes before it has looked, so only what was stored can name the good version. */
    async open(rig) {
      await rig.upgrade('op:crash');
      await eventually(async () => {
        await rig.sweep('1m');
        expect(await rig.image()).toBe('op:1.0');
      });
    },
    tearDown: (rig) => rig.dismiss(),
  },
};

const rigFor = (name, release) => {
  const alias = `${name}-${release.replaceAll('.', '-')}`;
  return CASES[name].Rig.create({ namespace: alias, cluster: { alias } });
};

describe.each(RELEASES)('what %s stored', (release) => {
  let tearDown;
  afterEach(() => tearDown());

  test.each(Object.entries(CASES))('for %s opens whole', async (name, capability) => {
    const rig = await rigFor(name, release);
    tearDown = () => capability.tearDown?.(rig);
    await capability.prepare?.(rig);
    if (IS_FREEZING) {
      const elsewhere = await capability.store(rig);
      saveFixture(name, { ...(await freeze(rig, capability)), elsewhere });
      return;
    }
    const { items, elsewhere } = await thaw(rig, fixtureText(release, name));
    expect(items.filter(({ format }) => !(format >= 1))).toEqual([]);
    const entries = items.flatMap(({ entry }) => entry ?? []);
    expect(await rig.audit()).toEqual(expect.arrayContaining(entries));
    await capability.open(rig, elsewhere);
  });
});
