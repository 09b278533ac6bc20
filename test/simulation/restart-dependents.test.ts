import { nextSecond } from '../support/eventually.js';
import { checkPair } from '../support/invariants.js';
import { Rig } from '../support/rig.js';

let rig, place;

beforeEach(async () => {
  rig = await Rig.create();
  place = rig.place;
  await place.issuer();
  await place.certificate('web', { restartDependents: true });
  await rig.sweep();
});

const status = async () => (await place.get('Certificate', 'web')).status;

/** Lets time pass, for the engine and for the cluster's controllers alike. */
async function minutes(count, except) {
  for (let minute = 0; minute < count; minute++) {
    await place.rolledOut(except);
    await rig.sweep('1m');
  }
}

test('every workload that uses the Secret, in any way, is rolled once and in turn, and no other', async () => {
  const container = { name: 'app', image: 'app:1' };
  const env = [{ name: 'X', valueFrom: { secretKeyRef: { name: 'web-tls', key: 'tls.crt' } } }];
  await place.workload('volume');
  await place.workload('projected', {
    pod: { volumes: [{ name: 'v', projected: { sources: [{ secret: { name: 'web-tls' } }] } }] },
  });
  await place.workload('env', { kind: 'StatefulSet', pod: { volumes: [], containers: [{ ...container, env }] } });
  await place.workload('init', {
    kind: 'DaemonSet',
    pod: {
      volumes: [],
      initContainers: [{ ...container, name: 'init', envFrom: [{ secretRef: { name: 'web-tls' } }] }],
    },
  });
  await place.workload('unrelated', { pod: { volumes: [{ name: 'v', configMap: { name: 'web-tls' } }] } });
  await place.workload('scaled-to-zero', { spec: { replicas: 0 } });
  await place.rolledOut();

  await rig.sweep('61d');
  expect(Object.values(await place.rolls()).filter(Boolean)).toEqual([1]);
  await minutes(10);
  await rig.sweep('2d');
  expect(await place.rolls()).toEqual({ volume: 1, projected: 1, env: 1, init: 1, unrelated: 0, 'scaled-to-zero': 0 });
  expect(await status()).toMatchObject({ plan: { state: 'Succeeded' } });
  expect((await status()).outdatedDependents).toBeUndefined();

  await rig.command('renew', 'web');
  await minutes(10);
  expect(await place.rolls()).toMatchObject({ volume: 2, projected: 2, env: 2, init: 2, unrelated: 0 });
});

describe('what is up to date is not rolled:', () => {
  test('a workload that came after the first certificate, when only the labels of the Secret change', async () => {
    await place.workload('app');
    await place.rolledOut();
    await nextSecond();
    await place.patch('Certificate', 'web', { spec: { secretTemplate: { labels: { team: 'shop' } } } });
    await minutes(2);
    await rig.sweep('2d');
    expect([await place.rolls(), (await status()).plan]).toEqual([{ app: 0 }, undefined]);
  });

  test('one that was restarted by hand while the plan waited', async () => {
    await place.patch('Certificate', 'web', { spec: { guardrails: { approval: 'Required' } } });
    for (const name of ['a', 'b']) await place.workload(name);
    await place.rolledOut();
    await rig.sweep('61d');
    expect((await status()).outdatedDependents).toEqual(['Deployment a', 'Deployment b']);

    await nextSecond();
    await place.restart('Deployment', 'a');
    await minutes(1);
    await rig.sweep('1h');
    const [plan] = (await rig.api('plans')).items;
    expect(plan.steps.map(({ description }) => description)).toEqual([
      'Restart Deployment b',
      'Verify that Deployment b is back',
    ]);
    await rig.api('approve', { plan: plan.id });
    await minutes(3);
    expect(await place.rolls()).toEqual({ a: 1, b: 1 });
  });

  test('one that was restarted by hand while the plan was at work on another', async () => {
    for (const name of ['a', 'b']) await place.workload(name);
    await place.rolledOut();
    await rig.sweep('61d');
    await nextSecond();
    await place.restart('Deployment', 'b');
    await minutes(5);
    expect(await place.rolls()).toEqual({ a: 1, b: 1 });
  });

  test('one whose Secret is adopted as it is', async () => {
    await rig.command('renew', 'web');
    await rig.sweep('61d');
    const { data } = await place.secret('web-tls');
    await place.delete('Certificate', 'web');
    await place.delete('Secret', 'web-tls');
    const manifest = place.manifest('Secret', 'web-tls', { type: 'kubernetes.io/tls', data });
    await place.apply(manifest);
    await nextSecond();
    await place.workload('app');
    await place.rolledOut();
    await place.certificate('web', { restartDependents: true }, { annotations: { 'outrigger.dev/adopt': 'true' } });
    await minutes(3);
    expect([(await place.secret('web-tls')).data, await place.rolls()]).toEqual([data, { app: 0 }]);
  });
});

test('an approval that is owed is not escaped by taking out the guardrail and renewing', async () => {
  await place.patch('Certificate', 'web', { spec: { guardrails: { approval: 'Required' } } });
  await place.workload('app');
  await place.rolledOut();
  await rig.sweep('61d');
  await place.patch('Certificate', 'web', { spec: { guardrails: null, dnsNames: ['other.example.com'] } });
  await minutes(2);
  expect([rig.issued, await place.rolls(), (await status()).plan.state]).toEqual([3, { app: 0 }, 'AwaitingApproval']);

  await rig.api('approve', { plan: (await status()).plan.id });
  await minutes(3);
  await rig.command('renew', 'web');
  expect(await place.rolls()).toEqual({ app: 2 });
});

test('a window that never opens holds the restart, and not the renewal', async () => {
  await place.patch('Certificate', 'web', {
    spec: { guardrails: { windows: [{ cron: '0 0 30 2 *', duration: '1h' }] } },
  });
  await place.workload('app');
  await place.rolledOut();
  await rig.sweep('61d');
  expect([rig.issued, await place.rolls()]).toEqual([2, { app: 0 }]);
  expect((await status()).plan.message).toBe('Its window "0 0 30 2 *" never opens. Correct the cron.');
});

test('a renewal that is held back leaves the plan of the last one, and its workloads, in view', async () => {
  await place.patch('Certificate', 'web', { spec: { guardrails: { approval: 'Required' } } });
  await place.workload('app');
  await place.rolledOut();
  await rig.sweep('61d');
  const { id } = (await status()).plan;
  await rig.command('pause', 'web', { all: true });
  await rig.command('renew', 'web');
  expect(await status()).toMatchObject({ plan: { id, state: 'Paused' }, outdatedDependents: ['Deployment app'] });
});

test('a restart that another controller reverts is named as that', async () => {
  await place.workload('app');
  await place.rolledOut();
  await place.patch('Deployment', 'app', { spec: { minReadySeconds: 500 } });
  await rig.sweep('61d');
  await nextSecond();
  await place.patch(
    'Deployment',
    'app',
    { spec: { template: { metadata: { annotations: null } }, revisionHistoryLimit: 5 } },
    { fieldManager: 'kustomize-controller' },
  );
  await rig.sweep('1m');
  expect((await status()).plan).toMatchObject({
    state: 'Failed',
    message: expect.stringContaining('undone by the field manager "kustomize-controller"'),
  });
});

test('a Secret with a name of 253 characters gives a mark that Kubernetes takes', async () => {
  const secretName = `${'a'.repeat(45)}.${'b'.repeat(207)}`;
  await place.patch('Certificate', 'web', { spec: { secretName } });
  await rig.reconcile('web');
  await place.workload('app', { pod: { volumes: [{ name: 'v', secret: { secretName } }] } });
  await place.rolledOut();
  await rig.sweep('61d');
  expect(await place.rolls()).toEqual({ app: 1 });
});

describe('a pause', () => {
  beforeEach(async () => {
    await place.workload('app');
    await place.rolledOut();
  });

  test('lets the renewal through, and holds the restart', async () => {
    await rig.command('pause', 'web');
    await rig.sweep('61d');
    expect([rig.issued, await place.rolls()]).toEqual([2, { app: 0 }]);
  });

  test('of all holds the renewal too, and a clean-up', async () => {
    await place.patch('Certificate', 'web', { spec: { deletionPolicy: 'Delete' } });
    await rig.api('pause', { cluster: rig.cluster.alias, all: true });
    await rig.sweep('61d');
    expect([rig.issued, (await place.ready('web')).message]).toEqual([
      1,
      expect.stringContaining('Changes are paused by'),
    ]);
    await place.delete('Certificate', 'web');
    await rig.sweep('1m');
    checkPair(await place.secret('web-tls'));

    await rig.api('resume', { cluster: rig.cluster.alias });
    await rig.sweep();
    expect([await place.secret('web-tls'), await place.get('Certificate', 'web')]).toEqual([undefined, undefined]);
  });
});
