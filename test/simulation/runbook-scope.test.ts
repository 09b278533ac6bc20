import { readdirSync, readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { kilobytesOf } from '../../shared/engine/plans/plan.js';
import { alertmanagerOf } from '../support/alertmanager.js';
import { Place } from '../support/cluster.js';
import { ContainmentRig } from '../support/containment-rig.js';
import { podOnNode } from '../support/runbook-steps.js';
import { installSyncKinds, syncOf } from '../support/syncs.js';

let rig, tenant, alertmanager;

afterEach(() => alertmanager.close());

const library = (name) => parse(readFileSync(`examples/runbooks/${name}.yaml`, 'utf8')).spec;
const imageOf = async (name, kind = 'Deployment', place = tenant) =>
  (await place.get(kind, name)).spec.template.spec.containers[0].image;
const breakIt = (name, kind = 'Deployment', place = tenant) => place.setContainer(kind, name, { image: 'app:crash' });
const stuck = (deployment, labels) => ({
  alertname: 'KubeDeploymentRolloutStuck',
  namespace: tenant.namespace,
  deployment,
  ...labels,
});
const statusOfBook = async () => (await rig.place.get('Runbook', 'book')).status;
const readyOfBook = () => rig.place.ready('book', 'Runbook');

async function prove(...places) {
  for (const place of [tenant, ...places]) await place.rolledOut();
  for (const wait of ['3m', '11m']) await rig.sweep(wait);
}

describe("the platform's Runbook", () => {
  beforeEach(async () => {
    rig = await ContainmentRig.ofThePlatform();
    ({ tenant } = rig);
    alertmanager = await alertmanagerOf(rig);
    await tenant.patch('Namespace', tenant.namespace, {
      metadata: { labels: { 'outrigger.dev/rollback': 'enabled' } },
    });
  });
  afterEach(() => rig.dismiss());

  const ROLLBACKS = [
    ['stuck-deployments', 'KubeDeploymentRolloutStuck', 'Deployment'],
    ['stuck-daemonsets', 'KubeDaemonSetRolloutStuck', 'DaemonSet'],
    ['stuck-statefulsets', 'KubeStatefulSetUpdateNotRolledOut', 'StatefulSet'],
  ];

  test.each([
    ['that may be another stalls it', undefined, 'other', 'app:crash', 'False'],
    ['that is known to be another is ignored', { cluster: 'here' }, 'other', 'app:crash', 'True'],
    ['that is this one starts a run', { cluster: 'here' }, 'here', 'app:1', 'True'],
  ])('an alert for a cluster %s', async (_, prometheusLabels, cluster, image, status) => {
    Object.assign(rig.cluster, { prometheusLabels });
    await tenant.workload('web');
    await rig.runbook('book', library('stuck-deployments'));
    await prove();
    await breakIt('web');
    await alertmanager.fire(stuck('web', { cluster }));
    await rig.sweep('1m');
    expect([await imageOf('web'), (await readyOfBook()).status]).toEqual([image, status]);
  });

  test('every Runbook of the library has a test here', () =>
    expect(readdirSync('examples/runbooks').sort()).toEqual(
      ['flapping-nodes', ...ROLLBACKS.map(([name]) => name)].map((name) => `${name}.yaml`).sort(),
    ));

  test.each(ROLLBACKS)(
    '%s rolls back only the workload of the alert, and waits for it to clear',
    async (file, alertname, kind) => {
      for (const name of ['web', 'api']) await tenant.workload(name, { kind });
      await rig.runbook('book', library(file));
      await prove();
      expect(await statusOfBook()).toMatchObject({
        healthyRevisions: ['In the scope: 2 of 2 workloads'],
        warnings: [],
      });

      for (const name of ['web', 'api']) await breakIt(name, kind);
      const labels = { alertname, namespace: tenant.namespace, [kind.toLowerCase()]: 'web' };
      const annotations = {
        summary: 'Not\nprogressing.',
        description: 'For 15m.',
        runbook_url: 'https://example.com/a',
      };
      await alertmanager.fire(labels, annotations);
      for (const { id } of (await rig.api('plans')).items.filter(({ state }) => state === 'AwaitingApproval'))
        await rig.api('approve', { plan: id });
      for (const wait of ['1m', '1m']) await rig.sweep(wait);
      expect([await imageOf('web', kind), await imageOf('api', kind)]).toEqual(['app:1', 'app:crash']);
      expect((await rig.runs())[0].status).toMatchObject({
        plan: { message: expect.stringContaining('Verify that the alert has cleared') },
        alert: { summary: 'Not progressing.', description: 'For 15m.', runbookUrl: 'https://example.com/a' },
      });
      expect((await statusOfBook()).incidents).toMatchObject([
        { state: 'Containing', target: `${kind} ${tenant.namespace}/web` },
      ]);

      await alertmanager.clear(labels);
      await rig.reach(['Succeeded']);
      expect([(await readyOfBook()).status, (await statusOfBook()).incidents]).toEqual(['True', undefined]);
    },
  );

  test('flapping-nodes drains a node of a node group, and resolve uncordons it', async () => {
    const isCordoned = async () => (await tenant.get('Node', rig.node)).spec.unschedulable ?? false;
    await podOnNode(tenant, 'tenant');
    await rig.runbook('book', library('flapping-nodes'));
    await tenant.patch('Node', rig.node, { metadata: { labels: { 'eks.amazonaws.com/nodegroup': null } } });
    await alertmanager.fire({ alertname: 'KubeNodeReadinessFlapping', node: rig.node });
    expect(await rig.runs()).toEqual([]);
    await tenant.patch('Node', rig.node, { metadata: { labels: { 'eks.amazonaws.com/nodegroup': 'main' } } });
    await rig.sweep('3m');
    await rig.reach(['Succeeded']);
    expect(await isCordoned()).toBe(true);
    await rig.resolve((await rig.runs())[0].metadata.name);
    expect(await isCordoned()).toBe(false);
  });

  test('flapping-nodes drains at most two nodes in an hour, also after a pause', async () => {
    const names = ['a', 'b', 'c', 'd'].map((suffix) => `${rig.node}-${suffix}`);
    const metadata = { labels: { 'eks.amazonaws.com/nodegroup': 'main' } };
    const spec = { taints: [{ key: 'test', effect: 'NoSchedule' }] };
    const countCordoned = async () =>
      (await Promise.all(names.map((name) => tenant.get('Node', name)))).filter((node) => node.spec.unschedulable)
        .length;
    await rig.runbook('book', library('flapping-nodes'));
    await rig.command('pause', 'book');
    try {
      for (const node of names) {
        await tenant.create('Node', node, { metadata, spec });
        await alertmanager.fire({ alertname: 'KubeNodeReadinessFlapping', node });
      }
      await rig.sweep('61m');
      await rig.command('resume', 'book');
      for (const wait of ['1m', '1m', '50m']) await rig.sweep(wait);
      expect(await countCordoned()).toBe(2);
      for (const wait of ['11m', '1m', '1m']) await rig.sweep(wait);
      expect(await countCordoned()).toBe(4);
    } finally {
      for (const node of names) await tenant.delete('Node', node);
    }
  });

  test('starts nothing for what is outside its scope, and a request for that fails', async () => {
    const other = await Place.create(tenant.state, tenant.alias);
    await other.workload('web');
    for (const name of ['web', 'skipped']) await tenant.workload(name);
    await tenant.patch('Deployment', 'skipped', { metadata: { labels: { skip: 'yes' } } });
    const spec = library('stuck-deployments');
    const selector = { matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }] };
    await rig.runbook('book', { ...spec, scope: { ...spec.scope, selector } });
    await prove(other);
    expect((await statusOfBook()).healthyRevisions).toEqual(['In the scope: 1 of 1 workload']);

    await breakIt('web', 'Deployment', other);
    for (const labels of [stuck('web', { namespace: other.namespace }), stuck('skipped'), stuck('elsewhere')])
      await alertmanager.fire(labels);
    expect([await rig.runs(), (await readyOfBook()).status]).toEqual([[], 'True']);
    expect((await statusOfBook()).triggers[0]).toContain("is outside the Runbook's scope");

    const run = await rig.run('book', { parameters: { ns: other.namespace, workload: 'web' } });
    expect((await rig.statusOf(run)).failure).toContain('scope.namespaceSelector does not select its namespace');
    expect(await imageOf('web', 'Deployment', other)).toBe('app:crash');
  });

  test('must say which namespaces a parameter may name', async () => {
    await rig.runbook('book', { ...library('stuck-deployments'), scope: {} });
    expect(await readyOfBook()).toMatchObject({
      reason: 'InvalidSpec',
      message: expect.stringContaining('Set scope.namespaceSelector'),
    });
  });
});

describe("a tenant's Runbook", () => {
  const rollback = { targetRef: { kind: 'Deployment', name: '$(app)' } };
  const ANY = {
    triggers: [{ alertmanager: { matchLabels: { alertname: 'KubeDeploymentRolloutStuck' } } }],
    parameters: [{ name: 'app', fromLabel: 'deployment' }],
    steps: [{ rollback }],
  };

  beforeEach(async () => {
    rig = await ContainmentRig.create();
    tenant = rig.place;
    alertmanager = await alertmanagerOf(rig);
    for (const name of ['web', 'api']) await tenant.workload(name);
  });

  async function contain(name, phases) {
    await breakIt(name);
    await alertmanager.fire(stuck(name));
    await rig.reach(phases);
    await alertmanager.clear(stuck(name));
  }

  test('cannot reach another namespace', async () => {
    const other = await Place.create(tenant.state, tenant.alias);
    await other.workload('web');
    const scaling = (namespace) => [
      { scale: { targetRef: { kind: 'Deployment', name: 'web', namespace }, replicas: 3 } },
    ];
    await rig.runbook('literal', { steps: scaling(other.namespace) });
    await rig.runbook('selector', { steps: scaling(), scope: { namespaceSelector: {} } });
    await rig.runbook('parameter', { steps: scaling('$(ns)'), parameters: [{ name: 'ns' }] });
    for (const name of ['literal', 'selector']) expect((await tenant.ready(name, 'Runbook')).reason).toBe('NotAllowed');
    await rig.run('literal');
    await rig.run('parameter', { parameters: { ns: other.namespace } });
    expect([await rig.phases(), await other.rolls()]).toEqual([['Failed', 'Failed'], { web: 0 }]);
  });

  test.each([
    ['the cooldown', {}, /the cooldown lasts until/],
    ['the rate limit', { cooldown: '0s', guardrails: { maxPerHour: 1 } }, /the limit of 1 an hour/],
  ])(
    '%s counts for each workload, and an alert that it holds back makes the Runbook not Ready',
    async (_, spec, why) => {
      await rig.runbook('book', { ...ANY, ...spec });
      await prove();
      await contain('web', ['Succeeded']);
      await contain('api', ['Succeeded', 'Succeeded']);
      await breakIt('web');
      await alertmanager.fire(stuck('web'));
      expect(await readyOfBook()).toMatchObject({
        status: 'False',
        reason: 'IncidentWaiting',
        message: expect.stringMatching(why),
      });
      await rig.sweep('1h');
      await rig.reach(['Failed', 'Succeeded', 'Succeeded']); // The first run's rollback was reverted.
      expect([await imageOf('web'), (await readyOfBook()).status]).toEqual(['app:1', 'True']);
    },
  );

  test('an alert that outlasts its failed run makes the Runbook not Ready, and its breaker spares other workloads', async () => {
    const verify = { checks: [{ triggerCleared: {} }], within: '5s' };
    await rig.runbook('book', { ...ANY, cooldown: '0s', steps: [{ rollback }, { verify }] });
    await prove();
    const failed = ['Failed', 'Failed', 'Failed'];
    for (let count = 1; count <= 3; count++) {
      await alertmanager.fire(stuck('web'));
      await rig.reach(failed.slice(0, count));
      expect(await readyOfBook()).toMatchObject({ status: 'False', reason: 'IncidentUnresolved' });
      await alertmanager.clear(stuck('web'));
    }
    await alertmanager.fire(stuck('web'));
    await alertmanager.fire(stuck('api'));
    expect((await statusOfBook()).incidents).toMatchObject([
      { state: 'Waiting', message: expect.stringContaining('the breaker is open') },
      { state: 'Containing' },
    ]);
  });

  test('alerts about two pods of one workload share a run', async () => {
    await rig.runbook('book', {
      ...ANY,
      parameters: [...ANY.parameters, { name: 'pod', fromLabel: 'pod' }],
      steps: [{ rollback }, { notify: { message: 'Because of $(pod)' } }],
    });
    await prove();
    await breakIt('web');
    for (const pod of ['a', 'b']) await alertmanager.fire(stuck('web', { pod }));
    await rig.reach(['Succeeded']);
  });

  test("one workload's alert does not keep another's new revision from becoming healthy", async () => {
    await rig.runbook('book', ANY);
    await prove();
    await alertmanager.fire(stuck('api'));
    await tenant.setContainer('Deployment', 'web', { image: 'app:2' });
    await tenant.workload('late');
    await prove();
    await contain('web', ['Succeeded', 'Succeeded']);
    await contain('late', ['Succeeded', 'Succeeded', 'Succeeded']);
    expect([await imageOf('web'), await imageOf('late')]).toEqual(['app:2', 'app:1']);
  });

  test('a revision under which its alert fired is not trusted after a rollback and a second deployment', async () => {
    await rig.runbook('book', { ...ANY, cooldown: '0s' });
    await prove();
    for (const phases of [['Succeeded'], ['Failed', 'Succeeded']]) {
      await tenant.setContainer('Deployment', 'web', { image: 'app:2' });
      if (phases.length > 1) await prove();
      await alertmanager.fire(stuck('web'));
      await rig.reach(phases);
      await alertmanager.clear(stuck('web'));
      expect(await imageOf('web')).toBe('app:1');
    }
  });

  test('an edited ConfigMap becomes part of the healthy revision only after a restart', async () => {
    await tenant.create('ConfigMap', 'web', { data: { mode: 'first' } });
    await tenant.setContainer('Deployment', 'web', { envFrom: [{ configMapRef: { name: 'web' } }] });
    await rig.runbook('book', { ...ANY, cooldown: '0s' });
    await prove();
    async function rollBackFrom(mode) {
      await tenant.patch('ConfigMap', 'web', { data: { mode } }, { fieldManager: 'kubectl' });
      await prove();
      const before = await rig.phases();
      await rig.run('book', { parameters: { app: 'web' } });
      await rig.reach([...before, 'Succeeded']);
      return (await tenant.get('ConfigMap', 'web')).data.mode;
    }
    expect(await rollBackFrom('untried')).toBe('first');
    await tenant.patch('ConfigMap', 'web', { data: { mode: 'second' } }, { fieldManager: 'kubectl' });
    rig.pass('5s');
    await tenant.restart('Deployment', 'web');
    await prove();
    expect(await rollBackFrom('untried')).toBe('second');
  });

  test("an alarm's dimensions name the workload, and the run keeps the alarm's description", async () => {
    await rig.alarm('errors', 'OK', {
      AlarmDescription: 'The API fails.\nSee [the runbook](https://example.com/api).',
      Dimensions: [{ Name: 'Service', Value: 'api' }],
    });
    await rig.runbook('book', {
      triggers: [{ alarm: 'errors' }],
      parameters: [{ name: 'app', fromLabel: 'Service' }],
      steps: [{ rollback }, { verify: { checks: [{ triggerCleared: {} }] } }],
    });
    await prove();
    await breakIt('api');
    await rig.alarm('errors', 'ALARM');
    await rig.sweep('1m');
    expect([await imageOf('api'), await rig.phases()]).toEqual(['app:1', ['Running']]);
    await rig.alarm('errors', 'OK');
    await rig.reach(['Succeeded']);
    expect((await rig.runs())[0].status.alert).toMatchObject({
      summary: 'The API fails.',
      runbookUrl: 'https://example.com/api',
    });
  });

  test('it says, when it is applied, that its alarm lacks a dimension', async () => {
    await rig.alarm('errors', 'OK', { Dimensions: [{ Name: 'Service', Value: 'api' }] });
    await rig.runbook('book', { ...ANY, triggers: [{ alarm: 'errors' }] });
    expect((await readyOfBook()).message).toContain('The alarm errors has no dimension deployment.');
  });

  test('it warns, when it is applied, of a workload whose sync it cannot hold', async () => {
    await installSyncKinds(tenant);
    await syncOf(tenant, 'Application', 'shop', ['api']);
    await rig.runbook('book', ANY);
    expect((await statusOfBook()).warnings).toEqual([expect.stringMatching(/Deployment api back.*grants.syncs/)]);
  });

  test('400 workloads fit in its record, and cost no reads of their own while they do not change', async () => {
    for (let index = 2; index < 400; index++) await tenant.workload(`app-${index}`);
    await rig.runbook('book', ANY);
    expect(kilobytesOf(await rig.record('book'))).toBeLessThan(150);
    await prove();
    await rig.sweep('3m'); // Those that had to wait their turn get credit for the time that they have run.
    expect((await statusOfBook()).healthyRevisions).toEqual(['In the scope: 400 of 400 workloads']);
    expect(kilobytesOf(await rig.record('book'))).toBeLessThan(20);

    let calls = 0;
    rig.around = (_, send) => (calls++, send());
    await rig.reconcile('book');
    expect(calls).toBeLessThan(15);
    await contain('app-399', ['Succeeded']);
    expect(await imageOf('app-399')).toBe('app:1');
  });
});
