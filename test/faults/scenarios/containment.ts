import { ContainmentRig, web } from '../../support/containment-rig.js';
import { eventually, nextSecond } from '../../support/eventually.js';
import { concurrencyOf, createFunction } from '../../support/functions.js';
import { jobOf, podOnNode } from '../../support/runbook-steps.js';
import { installSyncKinds, syncOf } from '../../support/syncs.js';

async function noteRuns(run) {
  const present = (await run.rig.runs()).map(({ metadata }) => metadata.uid);
  for (const uid of present) run.saw('runs', uid);
  for (const uid of run.things.runs ?? []) if (!present.includes(uid)) run.saw('deleted runs', uid);
}

const rollback = {
  // If SNS refuses a notify step, the run goes on, and its timeline says so.
  bestEffortNotifications: ['Runbook'],
  createRig: () => ContainmentRig.create({ cluster: { grants: [{ namespaces: ['*'], syncs: ['*'] }] } }),
  async setUp({ rig, place }) {
    await installSyncKinds(place);
    await rig.webWithConfig();
    await syncOf(place, 'Kustomization', 'shop', ['web']);
    await rig.alarm('errors', 'OK');
  },
  stages: [
    ({ place }) => {
      const steps = [{ rollback: web }, { notify: { message: 'Rolled back' } }];
      return place.create('Runbook', 'book', { spec: { triggers: [{ alarm: 'errors' }], steps, onRecovery: 'Undo' } });
    },
    async ({ rig }) => rig.pass('11m'),
    async (run) => {
      await run.place.patch('ConfigMap', 'web', { data: { mode: 'bad' } });
      await run.rig.deploy('app:2');
      await run.rig.setAlarm('errors', 'ALARM');
    },
    async (run) => {
      run.contained = await stateOfWeb(run);
      // The pod of the undo must start later than the pod of the rollback, or both count as older than the ConfigMap.
      await nextSecond();
      await run.rig.setAlarm('errors', 'OK');
    },
    async ({ rig }) => rig.pass('6m'),
  ],
  async invariants(run) {
    await noteRuns(run);
    const { image, isHeld, templates } = await stateOfWeb(run);
    run.saw('templates', templates);
    // The hold comes before the rollback and goes after its undo, and only what was healthy is ever recorded.
    expect(isHeld || image === 'app:2' || templates === 1).toBe(true);
    const records = [...run.rig.archive].filter(([key]) => key.startsWith('revisions/healthy/'));
    for (const [, text] of records) expect(JSON.parse(text).content.images).toBe('app:1');
  },
  endState: async (run) => ({
    contained: run.contained,
    undone: await stateOfWeb(run),
    phases: await run.rig.phases(),
  }),
};

async function stateOfWeb({ place }) {
  const [{ metadata, spec }, { data }, sync] = await Promise.all([
    place.get('Deployment', 'web'),
    place.get('ConfigMap', 'web'),
    place.get('Kustomization', 'shop'),
  ]);
  const { image } = spec.template.spec.containers[0];
  return { image, ...data, isHeld: sync.spec.suspend ?? false, templates: metadata.generation };
}

/** A request is for one Runbook, so after that is recreated, its user asks again. After a loss of the table, the harness does. */
async function requestIfNone({ rig, isAsked, hasLostTable }, name) {
  if (!isAsked || hasLostTable || (await rig.runs()).length > 0) return;
  await rig.run(name).catch((error) => expect(error.code).toMatch(/RequestPending|UnknownResource/));
}

async function stateOfIsolation({ place, functionName }) {
  const [pod, policies] = await Promise.all([place.get('Pod', 'suspect'), place.list('NetworkPolicy')]);
  return {
    labels: Object.keys(pod.metadata.labels),
    policies: policies.length,
    concurrency: await concurrencyOf(functionName),
  };
}

const request = {
  createRig: () => ContainmentRig.create(),
  async setUp(run) {
    const { rig, place } = run;
    run.functionName = await createFunction(rig.owner);
    await eventually(() =>
      place.create('Pod', 'suspect', {
        metadata: { labels: { role: 'x' } },
        spec: { containers: [{ name: 'a', image: 'a' }] },
      }),
    );
    const steps = [
      { isolate: { pod: 'suspect' } },
      { throttle: { functionName: run.functionName, concurrency: 2 } },
      { job: { spec: jobOf('job:1'), undo: jobOf('undo:1') } },
    ];
    await rig.runbook('book', { steps });
  },
  stages: [
    async (run) => {
      run.isAsked = true;
      await run.rig.api('run', { ...run.rig.address('book'), kind: undefined });
    },
    async (run) => {
      run.contained = await stateOfIsolation(run);
      await run.rig.undo((await run.rig.runs())[0].metadata.name);
    },
  ],
  whenIdle: (run) => requestIfNone(run, 'book'),
  async invariants(run) {
    await noteRuns(run);
    const [pod, policies, jobs] = await Promise.all([
      run.place.get('Pod', 'suspect'),
      run.place.list('NetworkPolicy'),
      run.place.list('Job'),
    ]);
    for (const { metadata } of jobs) run.saw('Jobs', metadata.uid);
    run.saw('policies', policies[0]?.metadata.uid);
    expect(policies.length === 1 || pod.metadata.labels.role === 'x').toBe(true);
  },
  endState: async (run) => ({
    contained: run.contained,
    undone: await stateOfIsolation(run),
    phases: await run.rig.phases(),
  }),
};

const platform = {
  createRig: () => ContainmentRig.ofThePlatform(),
  async setUp({ rig, place }) {
    await podOnNode(rig.tenant, 'tenant');
    await place.workload('db', { kind: 'StatefulSet', pod: { volumes: [] } });
    await place.rolledOut();
    await rig.alarm('errors', 'OK');
    const steps = [{ rollback: { targetRef: { kind: 'StatefulSet', name: 'db' } } }, { drain: { node: rig.node } }];
    await rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps, historyLimit: 1 });
    await rig.sweep('11m');
  },
  stages: [
    async ({ rig, place }) => {
      const containers = [{ name: 'app', image: 'app:crash' }];
      await place.patch('StatefulSet', 'db', { spec: { template: { spec: { containers } } } });
      await eventually(async () =>
        expect((await place.get('Pod', 'db-0')).status.containerStatuses[0].image).toBe('app:crash'),
      );
      await rig.setAlarm('errors', 'ALARM');
    },
    async (run) => {
      const { rig } = run;
      await rig.setAlarm('errors', 'OK');
      await run.settle();
      run.wasUncordoned = true;
      // A run that still holds its cordon is not pruned.
      await rig.tenant.patch('Node', rig.node, { spec: { unschedulable: false } });
    },
    async ({ rig }) => {
      rig.pass('2h');
      await rig.setAlarm('errors', 'ALARM');
    },
  ],
  async invariants(run) {
    await noteRuns(run);
    const { tenant, node } = run.rig;
    const [pod, { spec }] = await Promise.all([tenant.get('Pod', 'tenant'), tenant.get('Node', node)]);
    expect(pod !== undefined || spec.unschedulable || run.wasUncordoned).toBe(true);
  },
  endState: async ({ rig, place }) => ({
    image: (await place.get('Pod', 'db-0')).spec.containers[0].image,
    tenants: (await rig.tenant.list('Pod')).length,
    phases: await rig.phases(),
  }),
};

const deletedRun = {
  createRig: rollback.createRig,
  async setUp({ rig, place }) {
    await installSyncKinds(place);
    await rig.webWithConfig();
    await syncOf(place, 'Kustomization', 'shop', ['web']);
    await rig.runbook('book', { steps: [{ scale: { ...web, replicas: 2 } }] });
    await rig.run('book');
  },
  stages: [async ({ rig, place }) => place.delete('RunbookRun', (await rig.runs())[0].metadata.name)],
  endState: async (run) => ({ ...(await stateOfWeb(run)), phases: await run.rig.phases() }),
};

const resolved = {
  createRig: rollback.createRig,
  async setUp({ rig, place }) {
    await installSyncKinds(place);
    await rig.webWithConfig();
    await syncOf(place, 'Application', 'shop', ['web']);
    await rig.alarm('errors', 'OK', { Dimensions: [{ Name: 'Service', Value: 'web' }] });
  },
  stages: [
    ({ place }) => {
      const steps = [{ rollback: { targetRef: { kind: 'Deployment', name: '$(app)' } } }, { wait: '7m' }];
      const parameters = [{ name: 'app', fromLabel: 'Service' }];
      return place.create('Runbook', 'book', { spec: { triggers: [{ alarm: 'errors' }], parameters, steps } });
    },
    async ({ rig }) => rig.pass('11m'),
    async ({ rig, place }) => {
      await rig.deploy('app:2');
      await place.patch('Application', 'shop', {
        operation: { sync: { revision: 'bad' } },
        status: { operationState: { phase: 'Running' } },
      });
      await rig.setAlarm('errors', 'ALARM');
    },
    async (run) => {
      run.isAsked = true;
      await resolveIfOpen(run);
    },
  ],
  whenIdle: (run) => finishSync(run).then(() => resolveIfOpen(run)),
  invariants: noteRuns,
  endState: async ({ rig, place }) => ({
    image: await rig.image(),
    syncPolicy: (await place.get('Application', 'shop')).spec.syncPolicy,
    phases: await rig.phases(),
  }),
};

/** The sync that was under way applies its commit once more, after the rollback, and only then ends. */
async function finishSync({ rig, place }) {
  if (!(await place.get('Application', 'shop')).operation || (await rig.image()) !== 'app:1') return;
  const { containers } = (await place.get('Deployment', 'web')).spec.template.spec;
  const spec = { template: { spec: { containers: [{ ...containers[0], image: 'app:2' }] } } };
  await place.patch('Deployment', 'web', { spec }, { fieldManager: 'argocd-controller' });
  await place.patch('Application', 'shop', { operation: null });
}

/** A user asks again if the request was lost. */
async function resolveIfOpen({ rig, isAsked }) {
  const [{ metadata, status } = {}] = await rig.runs();
  if (!isAsked || status?.phase !== 'Succeeded') return;
  const request = { ...rig.address(metadata.name), kind: undefined };
  await rig.api('resolve', request).catch((error) => expect(error.code).toMatch(/UnknownResource|NothingToResolve/));
}

export const SCENARIOS = {
  'a rollback under a hold, undone on recovery': rollback,
  'an isolation, a throttle and a Job, undone on request': request,
  "a StatefulSet's rollback and a drain, twice": platform,
  'a run that is deleted while it holds a sync': deletedRun,
  'a rollback of one workload of a scope, which a sync overwrites, and which is then resolved': resolved,
};
