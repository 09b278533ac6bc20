import { createServer } from 'node:http';
import { PutMetricDataCommand } from '@aws-sdk/client-cloudwatch';
import { jsonReply, listen, serving } from '../../sandbox/host/network.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { eventually } from '../support/eventually.js';
import { concurrencyOf, createFunction } from '../support/functions.js';
import { CALLER } from '../support/rig.js';
import { AUTOSCALER, jobOf, LEAP_DAY, podOnNode } from '../support/runbook-steps.js';
import { patchPodStatus } from '../support/sizes.js';

let rig, place;

beforeEach(async () => {
  rig = await ContainmentRig.create();
  place = rig.place;
  await place.workload('web', { spec: { replicas: 2 } });
  await place.rolledOut();
});

async function run(steps, spec = {}, parameters = undefined) {
  await rig.runbook('book', { steps, ...spec });
  return rig.run('book', { parameters });
}

const specOf = async (kind, name = 'web') => (await place.get(kind, name)).spec;
const timeline = async (name) => (await rig.statusOf(name)).timeline.map(({ message }) => message);

test.each([
  [{ restart: { targetRef: { kind: 'DaemonSet', name: 'web' } } }, 'TargetNotFound', 'DaemonSet web does not exist'],
  [{ throttle: { functionName: 'nothing' } }, 'TargetNotFound', 'There is no Lambda function nothing'],
  [{ drain: { node: 'simulated' } }, 'NotAllowed', 'Only a Runbook in outrigger-system'],
  [{ scale: { ...web, replicas: '$(count)' } }, 'InvalidSpec', 'Declare it under parameters'],
  [{ job: { spec: jobOf('job:1', ['-c', 'echo $(PARAM_X)']) } }, 'InvalidSpec', 'could be run as code'],
  [{ job: { spec: { template: {} } } }, 'InvalidSpec', "must be a Job's spec"],
  [{ verify: { checks: [{ alarm: 'typo' }] } }, 'AlarmNotFound', 'There is no alarm typo'],
  [{ verify: { checks: [{ promql: 'up', min: 1 }] } }, 'NotAllowed', 'setting prometheus'],
  [{ verify: { checks: [{ metric: { namespace: 'AWS/RDS', name: 'X' }, max: 1 }] } }, 'NotAllowed', 'grants.metrics'],
])('%j shows in Ready when the Runbook is applied', async (step, reason, cause) => {
  await rig.runbook('book', { steps: [step] });
  expect(await place.ready('book', 'Runbook')).toMatchObject({ reason, message: expect.stringContaining(cause) });
});

test('a count that is still open does not keep its step from being tried out', async () => {
  const steps = [{ scale: { targetRef: { kind: 'Deployment', name: 'typo' }, replicas: '$(count)' } }];
  await rig.runbook('book', { parameters: [{ name: 'count', type: 'integer' }], steps });
  expect(await place.ready('book', 'Runbook')).toMatchObject({ reason: 'TargetNotFound' });
});

test('a scale that is only up takes no replica away, and does not cap an HPA', async () => {
  await run([{ scale: { ...web, replicas: 1, only: 'Up' } }]);
  await place.create('HorizontalPodAutoscaler', 'web', { spec: AUTOSCALER });
  await rig.run('book');
  expect([await rig.phases(), await place.rolls()]).toEqual([['Succeeded', 'Succeeded'], { web: 0 }]);
  expect(await specOf('HorizontalPodAutoscaler')).toMatchObject(AUTOSCALER);
});

test('an undo stops at a Job that fails, says how to go on, and then recreates that Job', async () => {
  const name = await run([{ job: { spec: jobOf('job:1'), undo: jobOf('undo:crash') } }]);
  await rig.reach(['Succeeded'], '2s');
  await rig.undo(name);
  await rig.reach(['Failed'], '2s');
  expect((await rig.statusOf(name)).failure).toContain('delete that Job and undo again');
  await place.remove('Job', `${name}-1u`);
  await rig.undo(name);
  expect(await place.get('Job', `${name}-1u`)).toBeDefined();
});

test('if one step has lost its target, none is taken', async () => {
  const name = await run([{ scale: { ...web, replicas: 5 } }, { suspendCronJob: { name: 'gone' } }]);
  expect([(await rig.statusOf(name)).phase, await place.rolls()]).toEqual(['Failed', { web: 0 }]);
});

test('a run is pinned to its targets: it fails on a recreated object, and leaves that alone', async () => {
  const name = await run([{ wait: '1m' }, { scale: { ...web, replicas: 5 } }]);
  await place.delete('Deployment', 'web');
  await place.workload('web');
  await rig.sweep('1m');
  expect([(await rig.statusOf(name)).failure, await place.rolls()]).toEqual([
    expect.stringContaining('recreated'),
    { web: 0 },
  ]);
});

test('scale, restart and suspendCronJob are taken in order, and undone in reverse', async () => {
  await place.create('CronJob', 'web', { spec: LEAP_DAY });
  const name = await run([{ scale: { ...web, replicas: 3 } }, { restart: web }, { suspendCronJob: { name: 'web' } }]);
  await rig.reach(['Succeeded']);
  expect([(await specOf('Deployment')).replicas, await place.rolls(), (await specOf('CronJob')).suspend]).toEqual([
    3,
    { web: 2 },
    true,
  ]);
  await rig.undo(name);
  expect((await timeline(name)).slice(-3, -1)).toEqual([
    'Put CronJob web back to suspend false.',
    'Put Deployment web back to replicas 2.',
  ]);
  expect([(await specOf('Deployment')).replicas, (await specOf('CronJob')).suspend]).toEqual([2, false]);
});

test.each([
  [6, { minReplicas: 6, maxReplicas: 6 }],
  [3, { minReplicas: 3, maxReplicas: 4 }],
  [1, { minReplicas: 1, maxReplicas: 1 }],
])("a scale to %d sets the HPA's bounds, where one owns the replicas", async (replicas, bounds) => {
  await place.create('HorizontalPodAutoscaler', 'web', { spec: AUTOSCALER });
  const name = await run([{ scale: { ...web, replicas } }]);
  await rig.reach(['Succeeded']);
  expect(await specOf('HorizontalPodAutoscaler')).toMatchObject(bounds);
  await rig.undo(name);
  await rig.reach(['Undone']);
  expect(await specOf('HorizontalPodAutoscaler')).toMatchObject(AUTOSCALER);
  expect(rig.writes.filter((write) => write.includes('/deployments/'))).toEqual([]);
});

test('an isolated pod is kept, replaced and selected by a policy that allows nothing, and the undo gives it back', async () => {
  await place.create('NetworkPolicy', 'allow-web', {
    spec: { podSelector: { matchLabels: { app: 'web' } }, ingress: [{}] },
  });
  const [{ metadata }] = await place.list('Pod');
  const name = await run([{ isolate: { pod: '$(pod)' } }], { parameters: [{ name: 'pod' }] }, { pod: metadata.name });

  const { labels } = (await place.get('Pod', metadata.name)).metadata;
  expect(labels).toEqual({ 'outrigger.dev/isolated': `${name}-1` });
  expect(await specOf('NetworkPolicy', `${name}-1`)).toEqual({
    podSelector: { matchLabels: labels },
    policyTypes: ['Ingress', 'Egress'],
  });
  await eventually(async () => expect(await place.list('Pod')).toHaveLength(3));
  expect(await rig.statusOf(name)).toMatchObject({ phase: 'Succeeded', holds: [`Pod ${metadata.name} is isolated.`] });

  await rig.undo(name);
  await rig.reach(['Undone']);
  expect(await place.get('NetworkPolicy', `${name}-1`)).toBeUndefined();
  await eventually(async () =>
    expect((await place.list('Pod')).map((pod) => pod.metadata.labels.app)).toEqual(['web', 'web']),
  );
});

test('the same step on four targets is not taken for a change that keeps being undone', async () => {
  await place.patch('Deployment', 'web', { spec: { replicas: 4 } });
  await place.rolledOut();
  const name = await run((await place.list('Pod')).map(({ metadata }) => ({ isolate: { pod: metadata.name } })));
  expect(await rig.statusOf(name)).toMatchObject({ phase: 'Succeeded', holds: { length: 4 } });
});

test('a run whose undo would outgrow its table item isolates every pod, and is undone completely', async () => {
  const entries = Array.from({ length: 400 }, (_, index) => [`platform.example.com/label-${index}`, 'v'.repeat(60)]);
  const labels = { app: 'web', ...Object.fromEntries(entries) };
  await place.patch('Deployment', 'web', { spec: { replicas: 12, template: { metadata: { labels } } } });
  await place.rolledOut();
  const isolated = async () =>
    (await place.list('Pod')).filter(({ metadata }) => metadata.labels['outrigger.dev/isolated']);

  const name = await run([{ isolate: web }]);
  expect(await rig.statusOf(name)).toMatchObject({ phase: 'Succeeded' });
  const names = (await isolated()).map(({ metadata }) => metadata.name);
  expect(names).toHaveLength(12);
  expect(JSON.stringify(await rig.statusOf(name)).length).toBeLessThan(100_000);

  await rig.undo(name);
  await rig.reach(['Undone']);
  expect([await isolated(), await place.list('NetworkPolicy')]).toEqual([[], []]);
  const givenBack = (await rig.audit()).filter(({ action, after }) => action === 'relabelPod' && after?.labels?.app);
  expect(givenBack.map(({ after }) => after.labels)).toEqual(names.map(() => expect.objectContaining(labels)));
});

test('a plan that is too large to store changes nothing', async () => {
  // Each container of a Job gets every parameter.
  const containers = Array.from({ length: 60 }, (_, index) => ({ name: `c${index}`, image: 'job:1' }));
  const parameters = [...'abcdefghijklmnop'].map((name) => ({ name, default: 'x'.repeat(250) }));
  const job = { spec: { template: { spec: { containers } } } };
  const name = await run([{ scale: { ...web, replicas: 5 } }, { job }], { parameters });
  expect(await rig.statusOf(name)).toMatchObject({ phase: 'Failed', failure: expect.stringContaining('200 KB') });
  expect((await specOf('Deployment')).replicas).toBe(2);
});

test("a Lambda function is throttled only if it is the namespace's, and gets its concurrency back", async () => {
  const [own, foreign] = [await createFunction(rig.owner), await createFunction('prod/other')];
  const name = await run(
    [{ throttle: { functionName: '$(name)' } }],
    { parameters: [{ name: 'name' }] },
    { name: own },
  );
  const refused = await rig.run('book', { parameters: { name: foreign } });
  expect([await concurrencyOf(own), await concurrencyOf(foreign)]).toEqual([0, undefined]);
  expect((await rig.statusOf(refused)).failure).toContain("is not this namespace's");
  await rig.undo(name);
  expect(await concurrencyOf(own)).toBeUndefined();
});

test("Outrigger's own functions cannot be throttled, whatever is granted", async () => {
  const functionName = await createFunction(rig.owner, { 'aws:cloudformation:stack-name': 'outrigger' });
  await rig.runbook('book', { steps: [{ throttle: { functionName } }] });
  expect((await place.ready('book', 'Runbook')).message).toContain("is Outrigger's own");
});

test('a drain evicts within the disruption budget, leaves a bare pod, and is undone by an uncordon', async () => {
  const platform = await ContainmentRig.ofThePlatform();
  const { node, tenant: place } = platform;
  try {
    await podOnNode(place, 'bare', { hasController: false });
    await podOnNode(place, 'guarded');
    await patchPodStatus(
      place,
      { metadata: { name: 'guarded' } },
      { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
    );
    await place.create('PodDisruptionBudget', 'one', {
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'guarded' } } },
    });

    await platform.runbook(node, { steps: [{ drain: { node } }] });
    const name = await platform.run(node);
    await platform.reach(['Running'], '1m');
    expect([(await specOf('Node', node)).unschedulable, await place.get('Pod', 'guarded')]).toEqual([
      true,
      expect.anything(),
    ]);

    await place.delete('PodDisruptionBudget', 'one');
    await platform.reach(['Succeeded']);
    expect([await place.get('Pod', 'guarded'), await place.get('Pod', 'bare')]).toEqual([undefined, expect.anything()]);
    expect((await platform.statusOf(name)).warnings).toEqual([
      `These pods have no controller, and stay: ${node}/bare.`,
    ]);
    await platform.undo(name);
    expect((await specOf('Node', node)).unschedulable).toBeUndefined();
  } finally {
    await platform.dismiss();
  }
});

test('a pod under two disruption budgets does not keep a drain from evicting the others', async () => {
  const platform = await ContainmentRig.ofThePlatform();
  const { node, tenant: place } = platform;
  try {
    for (const name of ['doubled', 'plain']) await podOnNode(place, name);
    await patchPodStatus(
      place,
      { metadata: { name: 'doubled' } },
      { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] },
    );
    const spec = { minAvailable: 0, selector: { matchLabels: { app: 'doubled' } } };
    for (const name of ['one', 'two']) await place.create('PodDisruptionBudget', name, { spec });

    await platform.runbook(node, { steps: [{ drain: { node } }] });
    await platform.run(node);
    await platform.reach(['Running'], '1m');
    expect([await place.get('Pod', 'doubled'), await place.get('Pod', 'plain')]).toEqual([
      expect.anything(),
      undefined,
    ]);

    await place.delete('PodDisruptionBudget', 'two');
    await platform.reach(['Succeeded']);
  } finally {
    await platform.dismiss();
  }
});

test('a Job that fails stops the run, and onFailure runs the undo Jobs, the last first', async () => {
  const phase = (image) => ({ job: { spec: jobOf(image), undo: jobOf('undo:1') } });
  const name = await run([phase('job:1'), phase('job:crash'), phase('job:1')], { onFailure: 'Undo' });
  await rig.reach(['Undone'], '2s');
  const created = (await rig.audit()).filter(({ action }) => action === 'createJob');
  expect(created.map(({ target }) => target.split('-').at(-1))).toEqual(['1', '2', '2u', '1u']);
  expect(await place.ready(name, 'RunbookRun')).toMatchObject({
    status: 'False',
    message: expect.stringContaining(`Job ${name}-2 failed (BackoffLimitExceeded)`),
  });
});

test('a parameter stays data, in a Job and in a notice', async () => {
  const note = '"; rm -rf / $(HOME) $(note) $& {{x}}';
  const steps = [{ notify: { message: 'Note: $(note)' } }, { job: { spec: jobOf('job:1', ['--note=$(PARAM_NOTE)']) } }];
  const name = await run(steps, { parameters: [{ name: 'note' }] }, { note });
  expect(rig.notifications[0].text.split('\n')[0]).toBe(`Note: ${note}`);
  expect((await specOf('Job', `${name}-2`)).template.spec.containers).toMatchObject([
    { args: ['--note=$(PARAM_NOTE)'], env: [{ name: 'PARAM_NOTE', value: '"; rm -rf / $$(HOME) $$(note) $$& {{x}}' }] },
  ]);
});

test.each([
  ['approve', 'Succeeded', 4, `It was approved by ${CALLER}.`],
  ['reject', 'Undone', 2, `It was rejected by ${CALLER}. The undo began.`],
])('an approval step waits for %s', async (verdict, phase, replicas, line) => {
  const scale = (count) => ({ scale: { ...web, replicas: count } });
  const name = await run([scale(3), { approval: {} }, scale(4)], { onFailure: 'Undo' });
  await rig.sweep('2h');
  expect((await specOf('Deployment')).replicas).toBe(3);
  await rig.api(verdict, { plan: (await rig.statusOf(name)).plan.id });
  await rig.reach([phase]);
  expect([(await specOf('Deployment')).replicas, await timeline(name)]).toEqual([
    replicas,
    expect.arrayContaining([line]),
  ]);
});

test('a run that is under way can be undone, and a failed one keeps what it did until then', async () => {
  await rig.alarm('errors', 'ALARM');
  const first = await run([{ scale: { ...web, replicas: 5 } }, { verify: { checks: [{ alarm: 'errors' }] } }]);
  await rig.undo(first);
  await rig.reach(['Undone']);
  const second = await rig.run('book');
  await rig.reach(['Undone', 'Failed'], '1m');
  expect([(await specOf('Deployment')).replicas, (await rig.statusOf(second)).isInForce]).toEqual([5, true]);
  await rig.sweep();
  expect(rig.alerts).toMatchObject([
    { attributes: { type: 'ContainmentsFailed', object: expect.stringContaining(second) } },
  ]);
  await place.delete('Runbook', 'book');
  await rig.undo(second);
  await rig.reach(['Undone', 'Undone']);
  expect((await specOf('Deployment')).replicas).toBe(2);
});

test('a bucket or a topic that is down does not hold up a containment', async () => {
  await rig.runbook('book', { steps: [{ notify: { message: 'Scaling' } }, { scale: { ...web, replicas: 5 } }] });
  rig.around = ({ service }, send) =>
    ['bucket', 'topic'].includes(service) ? Promise.reject(new Error('Down')) : send();
  const name = await rig.run('book');
  await rig.reach(['Succeeded']);
  expect((await rig.statusOf(name)).evidence.at(-1)).toBe('The rest could not be stored.');
});

describe('a check', () => {
  async function outcomeOf(check) {
    const name = await run([{ verify: { checks: [check], within: '10s' } }]);
    await rig.sweep('20s');
    return (await timeline(name)).find((line) => /^(Verified|Failed)/.test(line));
  }

  test.each([
    [[3, 5], /^Verified.* Errors is 8\.$/],
    [[30], /^Failed.* Errors is 30\.$/],
    [[], /^Failed.* Errors has no data\.$/],
  ])('of a metric with the values %j', async (values, outcome) => {
    const Namespace = `outrigger/${rig.owner}/app`;
    const Timestamp = new Date(rig.now.getTime() - 30_000);
    const datum = (Value, tier) => ({
      MetricName: 'Errors',
      Dimensions: [{ Name: 'tier', Value: tier }],
      Timestamp,
      Value,
    });
    const MetricData = [datum(1000, 'other'), ...values.map((value) => datum(value, place.namespace))];
    await rig.cloudWatch.send(new PutMetricDataCommand({ Namespace, MetricData }));
    const metric = { namespace: Namespace, name: 'Errors', dimensions: { tier: place.namespace }, statistic: 'Sum' };
    expect(await outcomeOf({ metric, max: 10 })).toMatch(outcome);
  });

  test.each([
    [['0.01', '0'], /^Verified/],
    [['0.01', '+Inf'], /^Failed.* is Infinity\.$/],
    [['NaN'], /^Failed.* has no data\.$/],
    [undefined, /^Failed.* has no data: It answered 503/],
  ])('of PromQL with the series %j', async (values, outcome) => {
    const promql = 'rate(errors{path=~"/a&b=c+"}[5m]) # 100%';
    const data = { resultType: 'vector', result: values?.map((value) => ({ metric: {}, value: [0, value] })) };
    const server = createServer(
      serving(({ url }) => jsonReply({ data }, values && url.searchParams.get('query') === promql ? 200 : 503)),
    );
    const prometheus = `http://127.0.0.1:${await listen(server)}`;
    Object.assign(rig.cluster, { prometheus, grants: [{ namespaces: ['*'], promql: true }] });
    expect(await outcomeOf({ promql, max: 0.05 }).finally(() => server.close().closeAllConnections())).toMatch(outcome);
  });
});
