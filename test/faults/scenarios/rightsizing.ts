import { PullRequestRig } from '../../support/git/rig.js';
import { RightsizingRig } from '../../support/rightsizing-rig.js';
import { AUTOSCALER } from '../../support/runbook-steps.js';
import { patchPodStatus, utilizationOf } from '../../support/sizes.js';

const requests = { cpu: '1', memory: '2Gi' };
const autoscale = (place) =>
  place.create('HorizontalPodAutoscaler', 'web', {
    spec: { ...AUTOSCALER, minReplicas: 2, metrics: [utilizationOf('cpu', 70)] },
  });

async function sizesOf({ rig }) {
  const { metadata, spec } = await rig.target();
  const pods = (await rig.pods()).map((pod) => pod.spec.containers[0].resources.requests);
  return {
    template: (await rig.size()).requests,
    pods,
    replicas: spec.replicas,
    isHeld: Boolean(spec.paused ?? metadata.labels),
  };
}

const common = {
  createRig: () => RightsizingRig.create(),
  /** Usage that could not be fetched is fetched five minutes later, which the harness does not know. */
  async whenIdle({ rig, place }) {
    const conditions = (await place.list('Rightsizer')).flatMap(({ status }) => status.conditions ?? []);
    if (conditions.some(({ reason }) => reason === 'UsageUnavailable')) await rig.sweep('6m');
  },
};

const inPlace = {
  ...common,
  async setUp({ rig, place }) {
    rig.use('150m', '400Mi');
    await rig.web({ requests });
    await autoscale(place);
  },
  stages: [({ rig }) => rig.createRightsizer({ watch: '4m' })],
  /** No pod is replaced, and the HPA never goes by a share of a request that has changed. */
  async invariants(run) {
    for (const { metadata } of await run.rig.pods()) run.saw('pods', metadata.uid);
    const [{ pods }, autoscaler] = [await sizesOf(run), await run.place.get('HorizontalPodAutoscaler', 'web')];
    expect(
      pods.every(({ cpu }) => cpu === '1') || autoscaler.spec.metrics[0].resource.target.averageValue === '700m',
    ).toBe(true);
  },
  endState: sizesOf,
  // A new Rightsizer does not know that the pods have the size already, and rolls the workload out.
  afterRecreation: { things: { pods: 4 } },
};

const harm = {
  ...common,
  async setUp({ rig, place }) {
    rig.use('150m', '400Mi');
    await rig.web({ requests, limits: { memory: '2Gi' } });
    await autoscale(place);
    await rig.alarm('slo', 'OK');
  },
  stages: [async (run) => (run.first = await run.rig.createRightsizer({ checks: [{ alarm: 'slo' }] }))],
  /** The alarm fires once the small size is being watched. */
  async whenIdle(run) {
    await common.whenIdle(run);
    const { plan } = (await run.rig.status().catch(() => {})) ?? {};
    if (plan?.message.includes('Watch for')) await run.rig.setAlarm('slo', 'ALARM');
  },
  async invariants(run) {
    const { limits } = await run.rig.size();
    run.saw('limits', limits.memory);
    expect(['2Gi', '500Mi']).toContain(limits.memory);
  },
  /** Deleting a Rightsizer ends its watch, and leaves the size as it is. */
  async endState(run) {
    const { template, pods } = await sizesOf(run);
    const wasDeleted = (await run.place.get('Rightsizer', 'web')).metadata.uid !== run.first.metadata.uid;
    return { isBack: template.cpu === '1' || wasDeleted, podsAgree: pods.every(({ cpu }) => cpu === template.cpu) };
  },
};

const members = {
  ...common,
  setUp: ({ rig }) => rig.web({ requests, limits: { memory: '2Gi' } }, { kind: 'StatefulSet' }),
  stages: [
    ({ rig }) => rig.createRightsizer({ replicas: { min: 3, max: 3 }, method: 'Rollout' }),
    async ({ rig, place }) => {
      await patchPodStatus(place, (await rig.pods())[0], { conditions: [{ type: 'Ready', status: 'False' }] });
      await rig.kill();
    },
  ],
  invariants: async (run) => run.saw('limits', (await run.rig.size()).limits.memory),
  endState: sizesOf,
};

const selection = {
  ...common,
  setUp: ({ rig }) => rig.web({ requests }),
  stages: [
    ({ rig }) => rig.createRightsizer({ selector: {}, mode: 'Recommend' }, 'all'),
    async (run) => {
      run.made = await namesOf(run);
      await run.place.delete('Deployment', 'web');
      run.rig.pass('5m');
    },
  ],
  invariants: async (run) => expect((await namesOf(run)).length).toBeLessThanOrEqual(2),
  endState: async (run) => [run.made, await namesOf(run)],
};
const namesOf = async ({ place }) => (await place.list('Rightsizer')).map(({ metadata }) => metadata.name);

const nodes = {
  ...common,
  createRig: () => RightsizingRig.withNodeGroup({ count: 2 }),
  stages: [
    ({ rig }) => rig.createRightsizer({ watch: '2m', replicas: { min: 3, max: 3, scaleDownAfter: '5m' } }),
    async ({ rig, place }) => {
      await rig.tenantPods('app', 3, { cpu: '500m' });
      await rig.tenant.rolledOut();
      await place.patch('Rightsizer', rig.name, { spec: { replicas: { min: 1 } } });
    },
    ...Array(3).fill(({ rig }) => rig.pass('6m')),
  ],
  /** No instance ends with a pod on it. */
  async invariants(run) {
    const names = (await run.rig.nodes()).map(({ metadata }) => metadata.name);
    for (const name of names) run.saw('nodes', name);
    const hosts = (await run.rig.tenant.list('Pod')).flatMap(({ spec }) => spec.nodeName ?? []);
    expect(names).toEqual(expect.arrayContaining(hosts));
  },
  endState: async ({ rig }) => (await rig.nodes()).map(({ spec }) => spec.unschedulable ?? false),
};

const inGit = (service, stages) => ({
  createRig: () => PullRequestRig.start(service),
  whenIdle: async ({ rig }) => {
    const { conditions = [] } = (await rig.status().catch(() => {})) ?? {};
    if (conditions.some(({ reason }) => /Unavailable$/.test(reason))) await rig.sweep('6m');
  },
  setUp: ({ rig }) => rig.deploy(),
  stages: [({ rig }) => rig.createRightsizer({ checks: [{ alarm: 'slo' }], watch: '1d' }), ...stages],
  invariants(run) {
    for (const { number, branch } of run.rig.host.pulls) {
      run.saw('pulls', number);
      run.saw('branches', branch);
    }
  },
  endState: ({ rig }) => rig.host.pulls.map(({ state, title }) => `${state}: ${title.split(' ')[0]}`),
  tearDown: ({ rig }) => rig.host.stop(),
});

const reverted = inGit('github', [({ rig }) => rig.mergeAndSync(), ({ rig }) => rig.setAlarm('slo', 'ALARM')]);

const withdrawn = inGit('gitlab', [
  (run) => {
    run.rig.host.repository.commit(
      'main',
      run.rig.file,
      `# Edited.\n${run.rig.host.repository.read('main', run.rig.file)}`,
    );
    run.rig.pass('16m');
  },
  ({ rig }) => rig.sync({ requests: { cpu: '170m', memory: '450Mi' } }),
]);

export const SCENARIOS = {
  'a resize in place': inPlace,
  'a resize that does harm': harm,
  'a member more, and an OOM kill': members,
  'a selector': selection,
  'a node more, and one less': nodes,
  'a pull request, and its revert': reverted,
  'a merge request, updated and withdrawn': withdrawn,
};
