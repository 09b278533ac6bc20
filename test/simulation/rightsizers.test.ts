import { quantitiesOf } from '../../shared/kube/quantity.js';
import { parseAllDocuments } from 'yaml';
import { serviceVersions } from '../../functions/operators/olm.js';
import { verticalAutoscalers } from '../../functions/rightsizing/other-autoscalers.js';
import { eventually } from '../support/eventually.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';
import { AUTOSCALER } from '../support/runbook-steps.js';
import { patchPodStatus, sized, utilizationOf } from '../support/sizes.js';
import { installKind } from '../support/syncs.js';

const LARGE = { requests: { cpu: '1', memory: '2Gi' }, limits: { memory: '4Gi' } };
const SMALL = { requests: { cpu: '168m', memory: '440Mi' }, limits: { memory: '880Mi' } };
const UNLIMITED = { requests: LARGE.requests };
const checks = [{ alarm: 'slo' }];

let rig, place;
beforeEach(async () => {
  rig = await RightsizingRig.create();
  place = rig.place;
  await rig.alarm('slo', 'OK');
});
afterEach(() => rig.forgetAll());

async function oversized(resources = LARGE, options = {}) {
  for (const name of options.kind === 'StatefulSet' ? ['web-0', 'web-1'] : ['web']) rig.use('150m', '400Mi', { name });
  await rig.web(resources, options);
}
const uids = async () => (await rig.pods()).map(({ metadata }) => metadata.uid).sort();
const podSizes = async () => (await rig.pods()).map(({ spec }) => spec.containers[0].resources);

async function expectHeld(reason, message, resources = LARGE) {
  expect(await rig.ready()).toMatchObject({ reason, message: expect.stringMatching(message) });
  expect([await rig.size(), (await rig.status()).plan]).toEqual([resources, undefined]);
}

describe('advice', () => {
  test('explains itself, changes nothing, and comes as a patch', async () => {
    await oversized();
    await rig.rightsizer({ mode: 'Recommend' });
    const status = await rig.status();
    expect(status).toMatchObject({
      confidence: 'High',
      monthlyUSD: 72.08,
      savingUSD: 59.36,
      containers: [{ name: 'app', ...SMALL }],
      reasons: [
        'app: cpu 168m is its recent busy level of 150m, and 12% more.',
        'app: memory 440Mi is its usual daily peak of 400Mi, and 10% more.',
        'The resize takes a rollout, since a memory limit comes down.',
      ],
    });
    await expectHeld('Recommended', /saves \$59\.36 a month/);
    expect((await rig.api('savings')).items).toMatchObject([
      { target: 'Deployment/web', savingUSD: 59.36, patch: status.patch },
    ]);
  });

  test('fetches only what is new, and writes nothing when nothing is', async () => {
    await oversized();
    await rig.rightsizer({ mode: 'Recommend' });
    const spans = [];
    const get = rig.metrics.get.bind(rig.metrics);
    rig.metrics.get = (input) => (spans.push(input.EndTime - input.StartTime), get(input));
    rig.writes = [];
    for (const wait of ['30m', '30m', '1h']) await rig.sweep(wait);
    expect([spans, rig.writes]).toEqual([[3600, 3600], []]);
    expect(JSON.stringify((await rig.record('web')).state.memo).length).toBeLessThan(8000);
  });

  test.each([
    ['no usage', '0s', 'NoUsage', /Container Insights has no usage/],
    ['half a day', '12h', 'CollectingUsage', /takes a day/],
    ['three days', '3d', 'CollectingUsage', /Nothing shrinks until 7d/],
  ])('%s shrinks nothing, also under a maxAllowed and a budget', async (_, since, reason, message) => {
    rig.use('150m', '400Mi', { since });
    await rig.web(LARGE);
    const containerPolicies = [{ containerName: '*', maxAllowed: { cpu: '500m' } }];
    await rig.rightsizer({ containerPolicies, replicas: { min: 1, max: 1 }, budget: { monthlyUSD: 50 } });
    await expectHeld(reason, message);
    expect((await rig.target()).spec.replicas).toBe(2);
  });

  test('usage that has stopped coming, or a source that fails, shrinks nothing and forgets nothing', async () => {
    await oversized();
    await rig.rightsizer({ mode: 'Recommend' });
    rig.use('0', '0', { pods: 0, since: '0s' });
    rig.pass('30d');
    await place.patch('Rightsizer', 'web', { spec: { mode: 'Apply' } });
    await rig.reconcile('web');
    await expectHeld('UsageIsStale', /168m/);

    rig.metrics.get = () => {
      throw new Error('Unwell');
    };
    await rig.sweep('1h');
    await expectHeld('UsageUnavailable', /Unwell/);
    expect((await rig.status()).containers).toMatchObject([SMALL]);
  });

  test("Container Insights gives none on a pod's several containers", async () => {
    const containers = ['app', 'proxy'].map((name) => ({ name, image: 'app:1', resources: LARGE }));
    await oversized(LARGE, { pod: { containers } });
    await rig.rightsizer();
    await expectHeld('NoUsage', /cannot tell a pod's containers apart/);
  });

  test('a target that comes later is found', async () => {
    rig.kind = 'Deployment';
    await rig.rightsizer({ mode: 'Recommend' });
    expect(await rig.ready()).toMatchObject({ status: 'False', reason: 'TargetNotFound' });
    await oversized();
    await rig.sweep('1m');
    expect(await rig.ready()).toMatchObject({ status: 'True', reason: 'Recommended' });
  });
});

describe('applying', () => {
  test.each(['Deployment', 'StatefulSet', 'DaemonSet'])(
    'rolls a %s out, watches it, and leaves it for a week',
    async (kind) => {
      await oversized(LARGE, { kind });
      await rig.rightsizer({ checks, guardrails: { windows: [{ cron: '* * * * *', duration: '1h' }] } });
      await rig.seeThrough();
      expect([await rig.size(), ...(await podSizes())]).toEqual([SMALL, ...(await uids()).map(() => SMALL)]);
      expect(await rig.ready()).toMatchObject({ status: 'True', reason: 'RightSized' });
    },
  );

  test.each(['Deployment', 'StatefulSet'])(
    'resizes a %s in place, template and all, and puts it back with the same pods',
    async (kind) => {
      await oversized(UNLIMITED, { kind });
      const before = await uids();
      async function expectSettledAt(size) {
        await eventually(
          async () => (await rig.sweep('2s'), expect((await rig.target()).metadata.labels).toBeUndefined()),
        );
        await place.rolledOut();
        const { spec } = await rig.target();
        expect([await rig.size(), await podSizes(), await uids()]).toEqual([size, [size, size], before]);
        expect([spec.paused, spec.updateStrategy?.rollingUpdate.partition ?? 0]).toEqual([undefined, 0]);
      }
      await rig.rightsizer({ checks });
      await rig.watching();
      await expectSettledAt({ requests: SMALL.requests });

      await rig.alarm('slo', 'ALARM');
      await rig.reach(/^Undone: The alarm slo is ALARM/);
      await expectSettledAt(UNLIMITED);
    },
  );

  /** One invocation at a time, since the next would let go. */
  async function held(options) {
    await oversized(UNLIMITED, options);
    await rig.createRightsizer();
    await eventually(async () => {
      await rig.invoke(rig.hint('web'));
      expect((await rig.target()).metadata.labels).toBeDefined();
    });
  }

  test("an image that is deployed while a StatefulSet's rollout is held still reaches its pods", async () => {
    await held({ kind: 'StatefulSet' });
    await place.setContainer('StatefulSet', 'web', { image: 'app:2' });
    await rig.watching('20s');
    expect((await rig.pods()).map(({ spec }) => spec.containers[0].image)).toEqual(['app:2', 'app:2']);
  });

  test('a Rightsizer that is deleted while a rollout is held lets go of it', async () => {
    await held();
    expect((await rig.target()).spec.paused).toBe(true);
    await place.delete('Rightsizer', 'web');
    await rig.reconcile('web');
    expect([(await rig.target()).spec.paused, await place.get('Rightsizer', 'web')]).toEqual([undefined, undefined]);
  });

  test('pods that their node cannot resize are put back, and then rolled out', async () => {
    await oversized(UNLIMITED);
    const before = await uids();
    const conditions = [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible', message: 'No room' }];
    await patchPodStatus(place, (await rig.pods())[0], { conditions });
    await rig.createRightsizer();
    await rig.invoke(rig.hint('web'));
    expect((await rig.status()).plan).toMatchObject({ state: 'Undone', message: expect.stringContaining('No room') });
    expect(await podSizes()).toEqual([UNLIMITED, UNLIMITED]);

    await rig.sweep('6m');
    await rig.seeThrough();
    expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
    expect(await rig.size()).toEqual({ requests: SMALL.requests });
  });

  test('an HPA keeps its trigger point, and a limit stays above that', async () => {
    await oversized({ requests: LARGE.requests, limits: { cpu: '2' } });
    const metrics = [utilizationOf('cpu', 70)];
    await place.create('HorizontalPodAutoscaler', 'web', { spec: { ...AUTOSCALER, minReplicas: 2, metrics } });
    const targets = async () =>
      (await place.get('HorizontalPodAutoscaler', 'web')).spec.metrics.map(({ resource }) => resource.target);
    await rig.rightsizer({ mode: 'Recommend', checks, replicas: { min: 1, max: 1 } });
    const absolute = { type: 'AverageValue', averageValue: '700m' };
    expect(parseAllDocuments((await rig.status()).patch)[1].toJS().spec.metrics[0].resource.target).toEqual(absolute);

    await place.patch('Rightsizer', 'web', { spec: { mode: 'Apply' } });
    await rig.reconcile('web');
    await rig.watching();
    expect([await targets(), await rig.size()]).toEqual([
      [absolute],
      { requests: SMALL.requests, limits: { cpu: '875m' } },
    ]);
    expect((await rig.target()).spec.replicas).toBe(2);

    await rig.alarm('slo', 'ALARM');
    await rig.reach(/^Undone/);
    expect(await targets()).toEqual([metrics[0].resource.target]);
  });

  test.each([
    [
      { type: 'AverageValue', averageUtilization: 70 },
      { type: 'AverageValue', averageValue: '700m' },
    ],
    [
      { type: 'Utilization', averageValue: '700m' },
      { type: 'Utilization', averageValue: '700m' },
    ],
  ])('an HPA with the target %j keeps its trigger point, since it ignores the type', async (target, after) => {
    await oversized({ requests: LARGE.requests, limits: { cpu: '2' } });
    const metrics = [{ type: 'Resource', resource: { name: 'cpu', target } }];
    await place.create('HorizontalPodAutoscaler', 'web', { spec: { ...AUTOSCALER, minReplicas: 2, metrics } });
    await rig.rightsizer({ checks });
    await rig.watching();
    expect((await place.get('HorizontalPodAutoscaler', 'web')).spec.metrics[0].resource.target).toEqual(after);
    expect((await rig.size()).limits).toEqual({ cpu: '875m' });
  });

  test('a Deployment that OLM has installed is not changed, though OLM is not its controller', async () => {
    await oversized();
    await installKind(place, serviceVersions);
    const { apiVersion, kind } = serviceVersions;
    const name = 'web.v1.0.0';
    const { metadata } = await place.kube.create(serviceVersions, {
      apiVersion,
      kind,
      metadata: { namespace: place.namespace, name },
    });
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid, controller: false }];
    await place.patch('Deployment', 'web', { metadata: { ownerReferences } });
    await rig.rightsizer();
    await expectHeld('OwnedByOperator', /ClusterServiceVersion web.v1.0.0/);
  });

  test('a plan that waits for approval keeps its id while usage drifts', async () => {
    await oversized();
    await rig.rightsizer({ guardrails: { approval: 'Required' } });
    const { id } = (await rig.status()).plan;
    rig.use('153m', '405Mi', { since: '0s' });
    await rig.sweep('5h');
    expect(await rig.status()).toMatchObject({ plan: { id }, containers: [{ requests: { cpu: '172m' } }] });
    await rig.api('approve', { plan: id });
    await rig.watching();
    expect(await rig.size()).toEqual(SMALL);
  });

  test('after a resize it grows at once, and shrinks again only after a week', async () => {
    await oversized();
    await rig.rightsizer();
    await rig.seeThrough();
    rig.use('900m', '400Mi', { since: '0s' });
    await rig.sweep('2h');
    await rig.reach(/^Succeeded/);
    expect((await rig.size()).requests.cpu).toBe('1008m');

    rig.use('150m', '400Mi', { since: '0s' });
    await rig.sweep('2d');
    expect(await rig.ready()).toMatchObject({ reason: 'RecentlyResized' });
  });
});

describe('harm', () => {
  async function watched() {
    await oversized();
    await rig.rightsizer({ checks });
    await rig.watching();
  }

  test('a firing alarm puts it back, and that size is never tried again', async () => {
    await watched();
    await rig.sweep('29m');
    await rig.alarm('slo', 'ALARM');
    expect(await rig.size()).toEqual(LARGE);
    await rig.reach(/^Undone/);
    await rig.alarm('slo', 'OK');
    await rig.sweep('23h');
    expect([await rig.size(), (await rig.ready()).reason]).toEqual([LARGE, 'RolledBack']);
    expect((await rig.status()).rolledBack).toEqual([
      expect.stringMatching(/cpu 1 → 168m.* The alarm slo is ALARM\.$/),
    ]);

    await rig.sweep('2h');
    expect(await rig.size()).toEqual({ requests: { cpu: '584m', memory: '1244Mi' }, limits: { memory: '2488Mi' } });
  });

  test('an OOM kill puts it back', async () => {
    await watched();
    await rig.kill();
    await rig.reach(/^Undone: The container app of Pod .* was OOM-killed/, '20s');
    expect(await rig.size()).toEqual(LARGE);
  });

  test('a crash loop puts it back', async () => {
    await watched();
    const [pod] = await rig.pods();
    const state = { waiting: { reason: 'CrashLoopBackOff' } };
    const containerStatuses = pod.status.containerStatuses.map((each) => ({ ...each, state }));
    await patchPodStatus(rig.place, pod, { containerStatuses });
    await rig.reach(/^Undone: Pod .* keeps crashing/, '20s');
    expect(await rig.size()).toEqual(LARGE);
  });

  test('a pod that stays unready puts it back, and one that recovers does not', async () => {
    await watched();
    async function setReady(status) {
      await patchPodStatus(place, (await rig.pods())[0], { conditions: [{ type: 'Ready', status }] });
      await eventually(async () =>
        expect((await rig.target()).status.availableReplicas).toBe(status === 'True' ? 2 : 1),
      );
      await rig.sweep('1m');
    }
    await rig.sweep('10m');
    for (const status of ['False', 'True', 'False']) {
      await setReady(status);
      await rig.sweep('3m');
    }
    expect(await rig.size()).toEqual(SMALL);
    await rig.sweep('3m');
    expect(await rig.size()).toEqual(LARGE);
  });

  test('a check with no data is no proof that all is well', async () => {
    await watched();
    await rig.alarm('slo', 'INSUFFICIENT_DATA');
    await rig.sweep('31m');
    expect(await rig.size()).toEqual(LARGE);
  });

  test('a size that someone else has set meanwhile is left as it is', async () => {
    await watched();
    await place.setContainer('Deployment', 'web', {
      resources: { requests: { cpu: '3', memory: '3Gi' }, limits: { memory: '3Gi' } },
    });
    await rig.reach(/^Superseded/, '20s');
    expect((await rig.size()).requests).toEqual({ cpu: '3', memory: '3Gi' });
  });

  test('the old manifest, applied during the watch, is no harm. The same advice is applied a day later', async () => {
    await watched();
    const advised = await rig.size();
    const { from } = (await rig.record('web')).state.memo.attempts.open.change;
    const [requests, limits] = [from[0].requests, from[0].limits].map(quantitiesOf);
    await place.setContainer('Deployment', 'web', { resources: { requests, limits } });
    await rig.reach(/^Superseded/, '20s');
    await place.rolledOut();
    await rig.sweep('1h');
    expect(await rig.ready()).toMatchObject({ status: 'True', reason: 'Overwritten' });
    expect([(await rig.status()).rolledBack, (await rig.size()).requests]).toEqual([undefined, requests]);
    await rig.sweep('1d');
    await rig.watching();
    expect(await rig.size()).toEqual(advised);
  });

  test.each([
    [{ requests: { cpu: '300m' } }, { cpu: '300m', memory: '2Gi' }, { type: 'AverageValue', averageValue: '700m' }],
    [
      { requests: { memory: '2Gi' }, limits: { memory: '4Gi' } },
      { cpu: '1', memory: '2Gi' },
      { type: 'Utilization', averageUtilization: 70 },
    ],
  ])(
    'after %j is set by hand the rest is still put back, and the HPA keeps its trigger point',
    async (resources, size, target) => {
      await place.create('HorizontalPodAutoscaler', 'web', {
        spec: { ...AUTOSCALER, minReplicas: 2, metrics: [utilizationOf('cpu', 70)] },
      });
      await watched();
      await place.setContainer('Deployment', 'web', { resources });
      await place.rolledOut();
      await rig.sweep('1m');
      await rig.alarm('slo', 'ALARM');
      await rig.reach(/^Undone: The alarm slo is ALARM/);
      expect((await rig.size()).requests).toEqual(size);
      expect((await place.get('HorizontalPodAutoscaler', 'web')).spec.metrics[0].resource.target).toEqual(target);
    },
  );
});

describe('an OOM kill', () => {
  const TIGHT = { requests: { cpu: '100m', memory: '1Gi' }, limits: { memory: '1Gi' } };

  test('raises memory by the next sweep, with no history, over the budget and while an alarm fires, and counts once', async () => {
    await rig.web(TIGHT);
    await rig.rightsizer({ checks, budget: { monthlyUSD: 1 } });
    await rig.alarm('slo', 'ALARM');
    await rig.kill();
    await rig.sweep('1m');
    await rig.reach(/^Succeeded/);
    await rig.sweep('1h');
    expect(await rig.size()).toEqual({ requests: { cpu: '100m', memory: '1229Mi' }, limits: { memory: '1229Mi' } });
    expect(await rig.ready()).toMatchObject({ status: 'False', reason: 'BudgetCannotBeMet' });
  });

  test('does not wait for a place under the cap behind a change that is only being watched', async () => {
    rig.cluster.guardrails = { maxDisruptions: 1 };
    rig.use('150m', '400Mi', { name: 'zeta' });
    await place.workload('zeta', sized(LARGE));
    await rig.web(TIGHT);
    await rig.rightsizer({ targetRef: { kind: 'Deployment', name: 'zeta' } }, (rig.name = 'zeta'));
    await rig.watching();
    await rig.rightsizer({}, (rig.name = 'web'));
    await rig.kill();
    await rig.sweep('1m');
    await rig.reach(/^Succeeded/);
    expect([(await rig.size()).limits.memory, (await rig.status('zeta')).plan.state]).toEqual(['1229Mi', 'Running']);
  });

  test('again and again is taken for a leak', async () => {
    await rig.web(TIGHT);
    await rig.rightsizer();
    for (const memory of ['1229Mi', '1475Mi', '1770Mi', '1770Mi']) {
      await rig.kill();
      await rig.sweep('1m');
      await rig.reach(/^Succeeded/);
      expect((await rig.size()).limits.memory).toBe(memory);
    }
    expect(await rig.ready()).toMatchObject({ status: 'False', reason: 'KeepsBeingKilled' });
  });
});

describe('is held, and says why,', () => {
  const quota = async (hard) => {
    await place.create('ResourceQuota', 'team', { spec: { hard } });
    await eventually(async () => expect((await place.get('ResourceQuota', 'team')).status.used).toBeDefined());
  };

  test('by a size that fits no node', async () => {
    rig.use('70', '400Mi');
    await rig.web(LARGE);
    await rig.rightsizer();
    await expectHeld('FitsNoNode', /A pod would need 78400m CPU.* the largest of its nodes has 64 CPU/);
  });

  test('by a quota, until that is raised', async () => {
    rig.use('2', '1900Mi');
    await rig.web(LARGE);
    await quota({ 'requests.cpu': '4' });
    await rig.rightsizer();
    await expectHeld('BeyondQuota', /needs 2480m more of requests\.cpu, and ResourceQuota team has 2 left/);
    await place.patch('ResourceQuota', 'team', { spec: { hard: { 'requests.cpu': '5' } } });
    await eventually(async () =>
      expect((await place.get('ResourceQuota', 'team')).status.hard).toEqual({ 'requests.cpu': '5' }),
    );
    await rig.sweep('1m');
    await rig.reach(/^Succeeded/);
    expect((await rig.size()).requests.cpu).toBe('2240m');
  });

  test('by a quota that has no room for the first new pod', async () => {
    await oversized();
    await quota({ pods: '2' });
    await rig.rightsizer();
    await expectHeld('BeyondQuota', /needs 1 more of pods/);
  });

  test('by a disruption budget that its rollout would break', async () => {
    await oversized(LARGE, { strategy: { rollingUpdate: { maxUnavailable: 1 } } });
    await place.create('PodDisruptionBudget', 'web', {
      spec: { minAvailable: 2, selector: { matchLabels: { app: 'web' } } },
    });
    await rig.rightsizer();
    await expectHeld('BeyondDisruptionBudget', /takes 1 pods at a time, and PodDisruptionBudget web allows 0/);
  });

  test.each([
    ['a rollout that stops all pods', { strategy: { type: 'Recreate' } }, {}, 'WouldStopAllPods'],
    ['too small a saving', {}, { minSavingUSD: 60 }, 'SavingTooSmall'],
    ['an alarm that there is not', {}, { checks: [{ alarm: 'absent' }] }, 'AlarmNotFound'],
  ])('by %s', async (_, workload, spec, reason) => {
    await oversized(LARGE, workload);
    await rig.rightsizer(spec);
    await expectHeld(reason, /./);
  });

  test('beside a VPA, where it still advises, until the VPA only recommends', async () => {
    await installKind(place, verticalAutoscalers);
    await oversized();
    const spec = { targetRef: { kind: 'Deployment', name: 'web' } };
    const { apiVersion, kind } = verticalAutoscalers;
    await place.kube.create(verticalAutoscalers, {
      apiVersion,
      kind,
      spec,
      metadata: { name: 'old', namespace: place.namespace },
    });
    await rig.rightsizer();
    await expectHeld('BesideVPA', /168m.* VerticalPodAutoscaler old/);

    await place.kube.request({
      method: 'PATCH',
      path: `/apis/${apiVersion}/namespaces/${place.namespace}/verticalpodautoscalers/old`,
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { spec: { updatePolicy: { updateMode: 'Off' } } },
    });
    await rig.sweep('1m');
    await rig.seeThrough();
    expect((await rig.size()).requests.cpu).toBe('168m');
  });

  test('under GitOps, and beside an older Rightsizer', async () => {
    await oversized();
    await place.patch('Deployment', 'web', {
      metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment' } },
    });
    await place.rolledOut();
    await rig.rightsizer();
    await expectHeld('ManagedByGitOps', /savings --patch/);
    await rig.rightsizer({ applyUnderGitOps: true }, 'younger');
    expect(await rig.ready('younger')).toMatchObject({ reason: 'Conflict' });
  });

  test.each([
    ['too short a history', ['20m', '100Mi', { since: '26h' }], 'ManagedByGitOps', /until 7d of usage is known/],
    ['a size that fits no node', ['900', '400Mi'], 'FitsNoNode', /1008/],
  ])('under GitOps too by %s, and then there is no patch', async (_, usage, reason, message) => {
    rig.use(...usage);
    await rig.web(LARGE);
    await place.patch('Deployment', 'web', { metadata: { labels: { 'argocd.argoproj.io/instance': 'shop' } } });
    await rig.rightsizer();
    await expectHeld(reason, message);
    expect(await rig.status()).not.toHaveProperty('patch');
  });

  test('by the budget, until a check fails', async () => {
    rig.use('2', '1900Mi');
    await rig.web(LARGE);
    await rig.rightsizer({ checks, budget: { monthlyUSD: 100 } });
    await expectHeld('BudgetCannotBeMet', /The target needs \$131\.45 a month/);
    expect((await rig.status()).conditions.at(-1)).toMatchObject({ type: 'Sized', reason: 'OverBudget' });
    await rig.alarm('slo', 'ALARM');
    await rig.reach(/^Succeeded/);
    expect((await rig.size()).requests.cpu).toBe('2240m');
  });
});

describe('replicas', () => {
  const RIGHT = { requests: { cpu: '500m', memory: '440Mi' } };
  const count = async () => (await rig.target()).spec.replicas;

  test('follow CPU, and the request moves only at a bound', async () => {
    rig.use('900m', '400Mi');
    await rig.web(RIGHT);
    await rig.rightsizer({ replicas: { min: 2, max: 10 } });
    await place.rolledOut();
    await rig.sweep('10m');
    expect([await count(), await rig.size()]).toEqual([6, RIGHT]);

    await place.patch('Rightsizer', 'web', { spec: { mode: 'Recommend', replicas: { max: 4 } } });
    await rig.reconcile('web');
    expect(await rig.status()).toMatchObject({ recommended: '4 × 630m CPU, 440Mi' });
  });

  test('of a StatefulSet follow a metric one member at a time, and come down late', async () => {
    const metric = { namespace: `outrigger/${rig.owner}/app`, name: 'Queue' };
    const load = (...values) =>
      rig.metrics.hold({ Namespace: metric.namespace, MetricName: metric.name }, values, 300_000);
    await rig.web(RIGHT, { kind: 'StatefulSet', podManagementPolicy: 'Parallel' });
    const counts = [];
    rig.intercept = async ({ path, body }) => {
      if (!path.endsWith('/statefulsets/web') || !body) return;
      expect((await rig.target()).status.availableReplicas).toBe(counts.at(-1) ?? 2);
      counts.push(body.spec.replicas);
    };
    load(380);
    await rig.rightsizer({ replicas: { min: 1, max: 9, metric, perReplica: 100, scaleDownAfter: '1h' } });
    await rig.reach(/^Succeeded/);
    expect(counts).toEqual([3, 4]);

    load();
    await rig.sweep('3h');
    load(150);
    await rig.sweep('5m');
    await rig.sweep('50m');
    expect(counts).toEqual([3, 4]);
    await rig.sweep('15m');
    await rig.watching();
    expect(counts).toEqual([3, 4, 3]);
  });

  test('stay where a disruption budget can spare one, and go back up on harm', async () => {
    rig.use('50m', '400Mi');
    await rig.web(RIGHT, { replicas: 4 });
    await place.create('PodDisruptionBudget', 'web', {
      spec: { minAvailable: 2, selector: { matchLabels: { app: 'web' } } },
    });
    await rig.rightsizer({ checks, replicas: { min: 1, max: 10 } });
    await rig.watching();
    expect(await count()).toBe(3);
    await rig.alarm('slo', 'ALARM');
    await rig.reach(/^Undone/);
    expect([await count(), (await rig.status()).replicas]).toEqual([4, 4]);
  });
});

describe('a selector', () => {
  const names = async () => (await place.list('Rightsizer')).map(({ metadata }) => metadata.name);
  async function labelled(name, kind) {
    rig.use('150m', '400Mi', { name });
    await place.workload(name, { kind, ...sized(LARGE) });
    await place.patch(kind, name, { metadata: { labels: { tier: 'front' } } });
    await place.rolledOut();
  }

  test('keeps a Rightsizer for each workload that has none, and adds up their advice', async () => {
    await oversized();
    for (const [name, kind] of Object.entries({ a: 'Deployment', b: 'DaemonSet' })) await labelled(name, kind);
    await place.patch('Deployment', 'web', { metadata: { labels: { tier: 'front' } } });
    await rig.rightsizer({ mode: 'Recommend' });
    await rig.rightsizer({ mode: 'Recommend', selector: { matchLabels: { tier: 'front' } } }, 'all');
    await rig.sweep('1m');
    expect(await names()).toEqual(['all', 'all.daemonset.b', 'all.deployment.a', 'web']);
    expect([(await rig.ready('all')).status, (await rig.status('all')).savingUSD]).toEqual(['True', 59.36]);
    expect((await rig.api('savings')).items).toHaveLength(3);

    await place.patch('DaemonSet', 'b', { metadata: { labels: { tier: null } } });
    await rig.sweep('5m');
    expect(await names()).toEqual(['all', 'all.deployment.a', 'web']);
  });

  test('passes on its suspension and its pause', async () => {
    await labelled('a', 'Deployment');
    const stateOfMember = async () => (await rig.status('all.deployment.a')).plan.state;
    await rig.rightsizer({ mode: 'Recommend', selector: {} }, 'all');
    await rig.command('pause', 'all');
    for (const suspend of [true, false]) {
      await place.patch('Rightsizer', 'all', { spec: { mode: 'Apply', suspend } });
      await rig.reconcile('all');
      expect(await stateOfMember()).toBe(suspend ? 'Suspended' : 'Paused');
    }
    await rig.command('resume', 'all');
    await rig.sweep('1m');
    expect(await stateOfMember()).toBe('Running');
  });
});

test('a Guaranteed pod that is killed at its maxAllowed keeps its size, and the status blames the cap', async () => {
  const resources = { requests: { cpu: '100m', memory: '512Mi' }, limits: { cpu: '100m', memory: '512Mi' } };
  await rig.web(resources);
  await rig.rightsizer({ containerPolicies: [{ containerName: '*', maxAllowed: { memory: '512Mi' } }] });
  await rig.kill();
  for (const wait of ['2m', '2m']) await rig.sweep(wait);
  expect([await rig.size(), (await rig.ready()).reason]).toEqual([resources, 'MaxAllowedTooLow']);
});

test('a container that is killed at a limit which RequestsOnly keeps is not called right-sized', async () => {
  await rig.web({ requests: { cpu: '100m', memory: '512Mi' }, limits: { memory: '512Mi' } });
  rig.use('90m', '450Mi');
  await rig.rightsizer({ containerPolicies: [{ containerName: '*', controlledValues: 'RequestsOnly' }] });
  await rig.kill();
  for (const wait of ['2m', '2m', '2m']) await rig.sweep(wait);
  expect(await rig.ready()).toMatchObject({ status: 'False', reason: 'MaxAllowedTooLow' });
});
