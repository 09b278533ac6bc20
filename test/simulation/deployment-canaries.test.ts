import { targetGroupConfigurations } from '../../functions/canaries/deployment/routers/types.js';
import { DisruptionLocks } from '../../shared/engine/plans/locks.js';
import { MINUTE } from '../../shared/time/duration.js';
import { rolloutOf } from '../../shared/workloads/workload.js';
import { BackupsRig } from '../support/backups-rig.js';
import { BAD, CanaryRig, GOOD, READY } from '../support/canary-rig.js';
import { eventually } from '../support/eventually.js';
import { patchPodStatus } from '../support/sizes.js';
import { installKind } from '../support/syncs.js';
import { controllersRest, livePods, noTraces, ROUTES, setImage, tracesIn, trafficIn } from '../support/web.js';

const [OLD, NEW] = [{ 'app:1': 100 }, { 'app:2': 100 }];
const SHARED = { 'app:1': 80, 'app:2': 20 };
const ROUTERS = [undefined, 'httpRoute', 'ingress'];

let rig, place, history;
beforeEach(async () => {
  rig = await CanaryRig.create();
  place = rig.place;
});
afterEach(() => rig.forgetAll());

const watchTraffic = () => (history = rig.watchTraffic());
const web = () => place.get('Deployment', 'web');
const edit = (changes) => place.patch('Deployment', 'web', changes, { fieldManager: 'kubectl' });
const scale = (replicas) => edit({ spec: { replicas } });
const images = async () => (await livePods(place)).map(({ spec }) => spec.containers[0].image).sort();
const uids = async () => (await livePods(place)).map(({ metadata }) => metadata.uid).sort();
const outcomes = () => rig.notifications.map(({ attributes }) => attributes.outcome);
const message = async () => (await rig.ready()).message;

async function makeUnready(image) {
  for (const pod of await livePods(place))
    if (pod.spec.containers[0].image === image)
      await patchPodStatus(place, pod, { conditions: [{ type: 'Ready', status: 'False' }] });
}

describe.each(ROUTERS)('with the router %s', (router) => {
  test('a good template is promoted step by step, and leaves no trace', async () => {
    await rig.held(router, { analysis: { stepWeights: [20, 50] } });
    watchTraffic();
    await setImage(place, 'app:2');
    await rig.reach({ phase: 'Promoted' });
    expect(history.map((traffic) => traffic['app:2'] ?? 0)).toEqual([0, 20, 50, 100]);
    expect(history.filter(({ lost }) => lost)).toEqual([]);
    expect([await images(), await tracesIn(place, router), outcomes()]).toEqual([
      Array(4).fill('app:2'),
      noTraces(router),
      ['Promoted'],
    ]);

    await controllersRest(place);
    rig.writes = [];
    await rig.sweep('25h');
    expect([rig.writes, (await rig.ready()).status]).toEqual([[], 'True']);
  });

  test('a bad one loses its traffic at the threshold, and its pods only after that has settled', async () => {
    await rig.releasing(router, { analysis: { maxFailedChecks: 2 } });
    const stablePods = (await livePods(place)).filter(({ spec }) => spec.containers[0].image === 'app:1');
    await rig.alarm('slo', 'ALARM');
    await rig.sweep('1m');
    expect(await rig.traffic()).toEqual(SHARED);
    await rig.sweep('1m');
    await rig.sweep('29s');
    expect([await rig.traffic(), await images()]).toEqual([OLD, expect.arrayContaining(['app:2'])]);

    await rig.reach({ phase: 'RolledBack' });
    await rig.alarm('slo', 'OK');
    await rig.sweep('2d');
    expect(await uids()).toEqual(stablePods.map(({ metadata }) => metadata.uid).sort());
    expect([await tracesIn(place, router), outcomes()]).toEqual([noTraces(router), ['RolledBack']]);
    expect((await web()).spec.template.spec.containers[0].image).toBe('app:2');
  });

  test('deleting the Canary midway leaves the stable pods serving, and resumes the Deployment on their template', async () => {
    await rig.releasing(router);
    watchTraffic();
    await place.delete('Canary', 'web');
    await rig.reach(undefined);
    const { metadata, spec } = await web();
    expect([history, await tracesIn(place, router)]).toEqual([[SHARED, OLD], noTraces(router)]);
    expect([metadata.labels, spec.paused, await images()]).toEqual([undefined, undefined, Array(4).fill('app:1')]);
    expect(rig.notifications.at(-1).text).toContain('was not promoted (app:2)');
    await setImage(place, 'app:3');
    await place.rolledOut();
    expect(await images()).toEqual(Array(4).fill('app:3'));
  });
});

test('a Canary says that it keeps its Deployment paused, and reports that if it is deleted by force', async () => {
  await rig.held();
  expect((await rig.status()).holds).toEqual([expect.stringContaining('Deployment web is paused')]);
  await rig.forgetAll();
  await place.delete('Canary', 'web');
  await rig.reconcile('web');
  expect(rig.notifications).toMatchObject([{ attributes: { type: 'HoldsLeft' } }]);
});

test('a restart whose plan keeps a release from its next step goes first, and the release then begins again', async () => {
  await rig.releasing('httpRoute');
  const before = await uids();
  const request = { holder: 'RunbookRun/shop/run', targets: [`Deployment/${place.namespace}/web`], cap: 3 };
  const claims = new DisruptionLocks(rig.table, rig.cluster.alias);
  expect(await claims.take({ ...request, urgency: 'containment' }, rig.now)).toBeUndefined();
  await place.restart('Deployment', 'web');

  const deadline = rig.now.getTime() + 10 * MINUTE;
  await rig.reach({ plan: { state: 'TargetBusy' }, phase: 'Waiting' });
  expect([rolloutOf(await web()).isComplete, rig.now.getTime() < deadline]).toEqual([true, true]);
  expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
  await claims.release(request.holder);
  await rig.reach({ phase: 'Promoted' });
  expect(await images()).toEqual(Array(4).fill('app:2'));
});

test('deleting the Canary at rest gives the Deployment back with the same pods', async () => {
  await rig.releasing();
  await rig.reach({ phase: 'Promoted' });
  const before = await uids();
  await place.delete('Canary', 'web');
  await rig.reach(undefined);
  await place.rolledOut();
  expect([(await web()).spec.paused, await uids()]).toEqual([undefined, before]);
});

test.each(['crash', 'missing'])('pods of the image app:%s get no traffic, and are rolled back', async (tag) => {
  await rig.held('httpRoute');
  watchTraffic();
  await setImage(place, `app:${tag}`);
  await rig.reach({ phase: 'RolledBack' });
  expect([history, await message()]).toEqual([[OLD], expect.stringMatching(/is in \w+BackOff/)]);

  await setImage(place, 'app:1');
  await rig.reach(READY);
});

test('a canary that loses its pods loses its traffic before the next judgement, even under a pause', async () => {
  await rig.releasing('httpRoute');
  await rig.command('pause', 'web');
  await makeUnready('app:2');
  await rig.sweep('15s');
  expect(await rig.traffic()).toEqual(OLD);
  await rig.command('resume', 'web');
  await rig.reach({ phase: 'RolledBack' }, '10m');
});

test.each(ROUTERS)(
  'with the router %s, a rollback moves no traffic to stable pods that are not there',
  async (router) => {
    await rig.releasing(router);
    await makeUnready('app:1');
    await controllersRest(place);
    await rig.api('abort', { cluster: rig.cluster.alias, namespace: place.namespace, name: 'web' });
    await rig.sweep('1s');
    await rig.sweep('5m');
    expect([(await rig.traffic())['app:2'] >= 20, await message()]).toEqual([
      true,
      expect.stringContaining('0 of 4 are ready'),
    ]);

    for (const { metadata, spec } of await livePods(place))
      if (spec.containers[0].image === 'app:1') await place.delete('Pod', metadata.name);
    await rig.reach({ phase: 'Aborted' });
    expect(await rig.traffic()).toEqual(OLD);
  },
);

test('a Canary that is deleted while no stable pod is ready says that the new revision takes over', async () => {
  await rig.releasing('httpRoute');
  await makeUnready('app:1');
  await place.delete('Canary', 'web');
  await rig.reach(undefined);
  expect(rig.notifications.at(-1).text).toMatch(/all the traffic goes to .*app:2.*unjudged/);
});

test.each([
  ['a newer fix', () => setImage(place, 'app:3'), READY, { 'app:3': 100 }],
  ["the Canary's deletion", () => place.delete('Canary', 'web'), undefined, NEW],
])('when the stable pods are broken, %s does not wait for them', async (_, cause, status, traffic) => {
  await rig.releasing('httpRoute');
  await makeUnready('app:1');
  await cause();
  await rig.reach(status);
  expect([await rig.traffic(), await tracesIn(place, 'httpRoute')]).toEqual([traffic, noTraces('httpRoute')]);
});

test('with no router, the canary shrinks with the Deployment', async () => {
  await rig.releasing(undefined, { promotion: 'Manual' });
  await rig.reach({ plan: { state: 'AwaitingApproval' } });
  await scale(1);
  for (let step = 0; step < 4; step++) await rig.reach({ weight: 50 });
  expect([await images(), (await rig.status()).failedChecks]).toEqual([['app:1', 'app:2'], 0]);
});

test('an interval that is longer than the deadline still gets its judgement', async () => {
  await rig.releasing(undefined, { analysis: { interval: '2h' } });
  for (const wait of ['90m', '31m']) await rig.sweep(wait);
  expect((await rig.status()).steps[0]).toContain('passed');
});

test('stable pods that do not serve leave it unready', async () => {
  await rig.canary(await rig.deployment());
  await makeUnready('app:1');
  await rig.reconcile('web');
  expect(await rig.ready()).toMatchObject({ status: 'False', reason: 'NotServing' });
});

test('a parent that rejects the route is named in the rollback, and a former one is ignored', async () => {
  await rig.held('httpRoute');
  const rejectedBy = (name) => {
    const parents = [{ parentRef: { name }, conditions: [{ type: 'Accepted', status: 'False' }] }];
    return place.patch('HTTPRoute', 'web', { status: { parents } });
  };
  await rejectedBy('gateway');
  await setImage(place, 'app:2');
  await rig.reach({ phase: 'RolledBack' }, '20m');
  expect(await message()).toContain('waiting for gateway to accept');
  await rejectedBy('former');
  await setImage(place, 'app:3');
  await rig.reach({ weight: 5 });
});

test.each([
  ["an Ingress that is not an ALB's", 'ingress', () => place.delete('TargetGroupBinding', 'web'), 'RouteUnfit'],
  [
    'a Service that selects other pods too',
    undefined,
    () =>
      place.create('Pod', 'job', {
        metadata: { labels: { tier: 'front' } },
        spec: { containers: [{ name: 'job', image: 'job:1' }] },
      }),
    'TargetUnfit',
  ],
])('%s is refused', async (_, router, arrange, reason) => {
  const spec = await rig.deployment(router);
  await place.patch('Deployment', 'web', { spec: { template: { metadata: { labels: { tier: 'front' } } } } });
  await place.patch('Service', 'web', { spec: { selector: { app: null, tier: 'front' } } });
  await place.rolledOut();
  await arrange();
  await rig.canary(spec);
  expect([(await rig.ready()).reason, await rig.audit()]).toEqual([reason, []]);
});

test('a new template midway begins again, and the traffic is never without pods', async () => {
  await rig.releasing('httpRoute');
  await rig.reach({ weight: 50 });
  watchTraffic();
  await setImage(place, 'app:3');
  await rig.reach({ weight: 20 });
  expect([history, outcomes()]).toEqual([
    [{ 'app:1': 50, 'app:2': 50 }, OLD, { 'app:1': 80, 'app:3': 20 }],
    ['Withdrawn'],
  ]);
});

test('blue-green has all its pods before any traffic, and can wait there for an approval', async () => {
  await rig.held(undefined, { strategy: 'BlueGreen', promotion: 'Manual' });
  watchTraffic();
  await setImage(place, 'app:2');
  await rig.reach({ plan: { state: 'AwaitingApproval' } });
  expect([history, (await images()).length]).toEqual([[OLD], 8]);
  expect((await place.get('Service', 'web-canary')).spec.selector['pod-template-hash']).toBeDefined();
  await rig.api('approve', { plan: (await rig.status()).plan.id });
  await rig.reach({ phase: 'Promoted' });
  expect(history).toEqual([OLD, NEW]);
});

test('it follows the replicas that an HPA sets, during a release and after it', async () => {
  await rig.releasing('httpRoute', { analysis: { interval: '1h', deadline: '1d' } });
  await scale(10);
  await rig.reach({ weight: 20 });
  await eventually(async () => expect(await images()).toEqual([...Array(10).fill('app:1'), 'app:2', 'app:2']));
  await rig.reach({ phase: 'Promoted' }, '1h');
  await scale(3);
  await eventually(async () => expect(await images()).toEqual(Array(3).fill('app:2')));
});

test('a route that is put back by its owner is split again, and passes no step meanwhile', async () => {
  await rig.releasing('httpRoute');
  rig.beforeStep = () => place.patch('HTTPRoute', 'web', { spec: ROUTES.httpRoute.spec });
  await rig.reach({ phase: 'RolledBack' }, '20m');
  expect((await rig.status()).steps[0]).not.toContain('passed');
});

test('no pod goes while a Gateway has not taken up the route', async () => {
  await rig.releasing('httpRoute');
  const accept = async () => {
    const { generation } = (await place.get('HTTPRoute', 'web')).metadata;
    // This kind has no status of its own, so writing one makes a generation too.
    const conditions = [{ type: 'Accepted', status: 'True', observedGeneration: generation + 1 }];
    await place.patch('HTTPRoute', 'web', { status: { parents: [{ parentRef: { name: 'gateway' }, conditions }] } });
  };
  await accept();
  await rig.api('abort', { cluster: rig.cluster.alias, namespace: place.namespace, name: 'web' });
  for (const wait of ['1s', '5m', '5m']) await rig.sweep(wait);
  expect([await images(), await message()]).toEqual([
    expect.arrayContaining(['app:2']),
    expect.stringContaining('gateway to take up'),
  ]);
  rig.beforeStep = accept;
  await rig.reach({ phase: 'Aborted' });
});

test("behind an ALB the traffic waits for healthy targets, and is judged by the target groups' metrics", async () => {
  const spec = await rig.deployment('ingress', {}, false);
  const { groups } = rig;
  await rig.canary({ ...spec, analysis: { stepWeights: [20, 50] } });
  await setImage(place, 'app:2');
  await rig.reach({
    evidence: expect.arrayContaining([expect.objectContaining({ message: expect.stringContaining('no verdict') })]),
  });
  expect([await rig.traffic(), await message()]).toEqual([OLD, expect.stringContaining('Service web-canary healthy')]);

  let canary = GOOD;
  rig.beforeStep = () => {
    for (const [name, { requests, errors, p95 }] of Object.entries({ web: GOOD, 'web-canary': canary })) {
      const values = { RequestCount: requests, HTTPCode_Target_5XX_Count: errors, TargetResponseTime: p95 / 1000 };
      rig.put('AWS/ApplicationELB', groups[name].dimensions, values);
    }
  };
  await groups['web-canary'].register();
  await rig.reach({ weight: 50 });
  expect((await rig.status()).steps[0]).toContain('p95 is 100 ms (stable 100 ms');
  canary = BAD;
  await rig.reach({ phase: 'RolledBack' });
  expect([await rig.traffic(), await message()]).toEqual([OLD, expect.stringContaining('requests failed')]);
});

describe('a ConfigMap', () => {
  const workload = { pod: { volumes: [{ name: 'config', configMap: { name: 'config' } }] } };
  const copyIn = (pod) => pod.spec.volumes[0].configMap.name;
  const modes = async () => {
    const traffic = Object.entries(await rig.traffic(copyIn));
    return Object.fromEntries(
      await Promise.all(traffic.map(async ([name, share]) => [(await place.get('ConfigMap', name)).data.mode, share])),
    );
  };
  const editConfig = (mode) => place.patch('ConfigMap', 'config', { data: { mode } });
  const count = async () =>
    (await place.list('ConfigMap')).filter(({ metadata }) => metadata.name.startsWith('config')).length;

  test('that is edited reaches only the canary, and is promoted or rolled back like a template', async () => {
    await place.create('ConfigMap', 'config', { data: { mode: 'first' } });
    await rig.held('httpRoute', { workload, analysis: { stepWeights: [20], maxFailedChecks: 1 } });
    await editConfig('good');
    for (const wait of ['1m', '1s']) await rig.sweep(wait);
    expect((await rig.status()).evidence[0].message).toContain('which changes ConfigMap config.');
    await rig.reach({ weight: 20 });
    expect(await modes()).toEqual({ first: 80, good: 20 });
    await rig.reach(READY);
    expect([await modes(), await count()]).toEqual([{ good: 100 }, 2]);

    await editConfig('bad');
    await rig.reach({ weight: 20 });
    await rig.alarm('slo', 'ALARM');
    await rig.reach({ phase: 'RolledBack' });
    expect([await modes(), await count()]).toEqual([{ good: 100 }, 2]);
  });

  test('can opt out', async () => {
    await place.create('ConfigMap', 'config', { metadata: { annotations: { 'outrigger.dev/canary': 'false' } } });
    await rig.held(undefined, { workload });
    await editConfig('other');
    await rig.sweep('2m');
    expect([(await rig.status()).phase, await count()]).toEqual(['Stable', 1]);
  });
});

test('a restart replaces the stable pods with no analysis, also while a failed template is wanted', async () => {
  await rig.held('httpRoute');
  await setImage(place, 'app:crash');
  await rig.reach({ phase: 'RolledBack' });
  const before = await uids();
  const annotations = { 'secrets.outrigger.dev/web-tls': 'new' };
  await place.patch('Deployment', 'web', { spec: { template: { metadata: { annotations } } } });
  await controllersRest(place);
  expect(rolloutOf(await web()).isComplete).toBe(false);

  watchTraffic();
  for (let step = 0; step < 12; step++) await rig.reach({ phase: 'RolledBack' });
  expect([history, await tracesIn(place, 'httpRoute')]).toEqual([[OLD], noTraces('httpRoute')]);
  expect([(await uids()).filter((uid) => before.includes(uid)), rolloutOf(await web()).isComplete]).toEqual([[], true]);
});

test('a Deployment that someone resumes has its Service back at once', async () => {
  await rig.releasing('httpRoute');
  await edit({ spec: { paused: null } });
  await rig.reconcile('web');
  expect([(await place.get('Service', 'web')).spec.selector, (await rig.ready()).reason]).toEqual([
    { app: 'web' },
    'Resumed',
  ]);
  await place.rolledOut();
  await rig.reach({ phase: 'Withdrawn' });
  await edit({ spec: { paused: true } });
  await rig.reach(READY);
  expect(await rig.traffic()).toEqual(NEW);
});

test('a rollout that is under way is left to end', async () => {
  const spec = await rig.deployment();
  await setImage(place, 'app:crash');
  await eventually(async () => expect(await images()).toContain('app:crash'));
  await rig.canary(spec);
  expect([(await web()).spec.paused, await message()]).toEqual([
    undefined,
    expect.stringContaining('rollout of Deployment web'),
  ]);
});

test('a Deployment that is made paused gets its first pods with no analysis', async () => {
  await place.workload('web', { spec: { replicas: 2, paused: true } });
  await rig.alarm('slo', 'OK');
  await rig.canary({ targetRef: { kind: 'Deployment', name: 'web' } }, { minRequests: 0, checks: [{ alarm: 'slo' }] });
  await rig.reach(READY);
  expect(await images()).toEqual(['app:1', 'app:1']);
});

test('when the Deployment is deleted midway, its route and Service are put back', async () => {
  await rig.releasing('httpRoute');
  await place.delete('Deployment', 'web');
  await eventually(async () => expect(await place.list('Service')).toHaveLength(1));
  await rig.reach({ phase: 'Withdrawn' });
  expect(await tracesIn(place, 'httpRoute')).toEqual({ ...noTraces('httpRoute'), replicaSets: [] });
});

test('a Service that also selects other pods is not pinned', async () => {
  await place.workload('other');
  await place.create('Service', 'all', { spec: { selector: { tier: 'front' }, ports: [{ port: 80 }] } });
  const spec = await rig.deployment();
  for (const name of ['web', 'other'])
    await place.patch('Deployment', name, { spec: { template: { metadata: { labels: { tier: 'front' } } } } });
  await place.rolledOut();
  await rig.canary({ ...spec, strategy: 'BlueGreen' });
  await setImage(place, 'app:2');
  await rig.reach({ weight: 100 });
  expect((await place.get('Service', 'all')).spec.selector).toEqual({ tier: 'front' });
});

test.each([
  [
    'Recreate',
    () => place.patch('Deployment', 'web', { spec: { strategy: { type: 'Recreate', rollingUpdate: null } } }),
    'TargetUnfit',
  ],
  ['a taken name', () => place.create('Service', 'web-canary', { spec: { ports: [{ port: 1 }] } }), 'TargetUnfit'],
  ['no route', () => place.delete('HTTPRoute', 'web'), 'RouteNotFound'],
  ['a route to elsewhere', () => place.patch('HTTPRoute', 'web', { spec: { rules: [] } }), 'RouteUnfit'],
  ['no metrics', (spec) => delete spec.analysis, 'NoMetrics'],
  ['no Deployment', (spec) => (spec.targetRef.name = 'absent'), 'TargetNotFound'],
  ['a dry run', (spec) => (spec.guardrails = { dryRun: true }), 'UpToDate'],
])('with %s nothing is changed', async (_, arrange, reason) => {
  const spec = await rig.deployment('httpRoute');
  await arrange(spec);
  await rig.canary(spec);
  expect([(await rig.ready()).reason, await rig.audit()]).toEqual([reason, []]);
});

describe('behind the AWS Load Balancer Controller', () => {
  const ALB = 'alb.ingress.kubernetes.io';
  const [LOGIN, STICKY] = [
    { [`${ALB}/auth-type`]: 'oidc' },
    { [`${ALB}/target-group-attributes`]: 'a=1, stickiness.enabled=true' },
  ];
  const annotate = (kind, annotations) => place.patch(kind, 'web', { metadata: { annotations } });
  const route = (...backendRefs) => place.patch('HTTPRoute', 'web', { spec: { rules: [{ backendRefs }] } });

  test('a route with the weight 100 is split within the limit, and gets its weight back', async () => {
    const spec = await rig.deployment('httpRoute');
    const before = await route({ name: 'web', port: 80, weight: 100 });
    await rig.canary(spec);
    await setImage(place, 'app:2');
    await rig.reach({ weight: 5 });
    expect(await trafficIn(place, 'httpRoute')).toEqual({ 'app:1': 95, 'app:2': 5 });
    await rig.reach({ phase: 'Promoted' }, '5m');
    await eventually(async () => {
      await rig.sweep('1m');
      expect((await tracesIn(place, 'httpRoute')).route).toEqual([before.spec, undefined]);
    });
  });

  test.each([
    ['a login on the Service alone', 'ingress', () => annotate('Service', LOGIN), 'Move the auth annotations'],
    ['sticky sessions on the Service', 'ingress', () => annotate('Service', STICKY), 'Turn stickiness off'],
    ['sticky sessions on the Ingress', 'ingress', () => annotate('Ingress', STICKY), 'Turn stickiness off'],
    ['a small share', 'httpRoute', () => route({ name: 'web', weight: 1 }, { name: 'old', weight: 99 }), 'too small'],
  ])('%s is refused before any change', async (_, router, arrange, remedy) => {
    const spec = await rig.deployment(router);
    await arrange();
    await rig.canary(spec);
    expect(await rig.ready()).toMatchObject({ reason: 'RouteUnfit', message: expect.stringContaining(remedy) });
    expect(await rig.audit()).toEqual([]);
  });

  test("behind a Gateway, the canary's Service must be as reachable as the stable one", async () => {
    const spec = await rig.deployment('httpRoute');
    const configure = (name) => place.create('TargetGroupConfiguration', name, { spec: { targetReference: { name } } });
    await installKind(place, targetGroupConfigurations);
    await place.patch('Service', 'web', { spec: { type: 'NodePort' } });
    await configure('web');
    await rig.canary(spec);
    expect(await rig.ready()).toMatchObject({ reason: 'RouteUnfit', message: expect.stringContaining('web-canary') });
    await configure('web-canary');
    await rig.reach({ phase: 'Stable' }, '5m');
    await setImage(place, 'app:2');
    await rig.reach({ weight: 5 });
    expect((await place.get('Service', 'web-canary')).spec.type).toBe('NodePort');
  });

  test('a login that the Ingress has too is no obstacle, and one that only the Service gets later ends the split', async () => {
    const spec = await rig.deployment('ingress');
    for (const kind of ['Service', 'Ingress']) await annotate(kind, LOGIN);
    await rig.canary(spec);
    await setImage(place, 'app:2');
    await rig.reach({ weight: 5 });
    await annotate('Ingress', { [`${ALB}/auth-type`]: null });
    await rig.sweep('1m');
    expect((await place.get('Ingress', 'web')).spec).toEqual(ROUTES.ingress.spec);
  });
});

describe('restored from a backup', () => {
  /** The Canary looks before each ReplicaSet arrives, as it may when the restore is slow. */
  async function backUpAndRestore(spec) {
    const backups = new BackupsRig(place, {});
    await backups.backup('all', {});
    await place.remove('Deployment', 'web', 'Foreground');
    let looks = Promise.resolve();
    backups.intercept = ({ method, path }) =>
      method === 'POST' && path.endsWith('/replicasets') ? (looks = looks.then(() => rig.reach({}))) : undefined;
    expect(await backups.restore('back', { backupName: 'all', ...spec })).toMatchObject({ phase: 'Completed' });
  }

  test('the stable pods serve, and not the template that was rolled back', async () => {
    // Pods that read a copy are of no template that the Deployment has had, so their ReplicaSet has no revision.
    await place.create('ConfigMap', 'config', { data: { mode: 'first' } });
    await rig.held(undefined, { workload: { pod: { volumes: [{ name: 'config', configMap: { name: 'config' } }] } } });
    await setImage(place, 'app:crash');
    await rig.reach({ phase: 'RolledBack' });
    await backUpAndRestore();
    await rig.reach({ phase: 'RolledBack', stable: expect.stringContaining('app:1') });
    await eventually(async () => expect(await rig.traffic()).toEqual(OLD));
    expect((await place.list('ConfigMap')).filter(({ immutable }) => immutable)).toHaveLength(1);
  });

  test('in the middle of a release, the canary does not pass for the stable one', async () => {
    await rig.releasing(undefined, { promotion: 'Manual' });
    await backUpAndRestore();
    await rig.reach({ stable: expect.stringContaining('app:1'), weight: 20 });
  });

  test('without its ReplicaSets it waits, and says how to start from the template', async () => {
    await rig.held();
    await backUpAndRestore({ excludedResources: ['replicasets'] });
    await rig.reach({});
    expect([await images(), await message()]).toEqual([[], expect.stringContaining('label outrigger.dev/held-uid')]);
    await edit({ metadata: { labels: { 'outrigger.dev/held-uid': null } } });
    await rig.reach(READY);
    expect(await rig.traffic()).toEqual(OLD);
  });
});
