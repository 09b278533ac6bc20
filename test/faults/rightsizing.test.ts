import { resizedStatusOf } from '../../sandbox/kubernetes/pod-status.js';
import { sameJson } from '../../shared/collections.js';
import { rolloutOf } from '../../shared/workloads/workload.js';
import { eventually } from '../support/eventually.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';
import { AUTOSCALER } from '../support/runbook-steps.js';
import { patchPodStatus, utilizationOf } from '../support/sizes.js';
import { actionsOf, testUnderFaults } from './harness.js';

const requests = { cpu: '1', memory: '2Gi' };
const autoscale = (place) =>
  place.create('HorizontalPodAutoscaler', 'web', {
    spec: { ...AUTOSCALER, minReplicas: 2, metrics: [utilizationOf('cpu', 70)] },
  });
const tearDown = ({ rig }) => rig.forgetAll();

/** The cluster's controllers and its node keep the real time. A held rollout waits for Outrigger until the pods are marked. */
const controllersRest = ({ rig, place }) =>
  eventually(async () => {
    const workload = await rig.target();
    const isHeld = workload.metadata.labels !== undefined;
    const isMarked = ({ spec }) => sameJson(spec.template.spec, workload.spec.template.spec);
    const awaitsMark = isHeld && !(await place.list('ReplicaSet')).some((set) => set.spec.replicas && isMarked(set));
    expect(workload.status.observedGeneration).toBe(workload.metadata.generation);
    expect(rolloutOf(workload).isComplete || awaitsMark).toBe(true);
    expect((await rig.pods()).filter(resizedStatusOf)).toEqual([]);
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

const inPlace = {
  createRig: () => RightsizingRig.create(),
  async setUp({ rig, place }) {
    rig.use('150m', '400Mi');
    await rig.web({ requests });
    await autoscale(place);
  },
  stages: [({ rig }) => rig.createRightsizer({ watch: '4m' })],
  whenIdle: controllersRest,
  /** No pod is replaced, and the HPA never goes by a share of a request that has changed. */
  async invariants(run) {
    for (const { metadata } of await run.rig.pods()) run.saw('pods', metadata.uid);
    const [{ pods }, autoscaler] = [await sizesOf(run), await run.place.get('HorizontalPodAutoscaler', 'web')];
    expect(
      pods.every(({ cpu }) => cpu === '1') || autoscaler.spec.metrics[0].resource.target.averageValue === '700m',
    ).toBe(true);
  },
  endState: sizesOf,
  tearDown,
};

const harm = {
  createRig: () => RightsizingRig.create(),
  async setUp({ rig, place }) {
    rig.use('150m', '400Mi');
    await rig.web({ requests, limits: { memory: '2Gi' } });
    await autoscale(place);
    await rig.alarm('slo', 'OK');
  },
  stages: [async (run) => (run.first = await run.rig.createRightsizer({ checks: [{ alarm: 'slo' }] }))],
  /** The alarm rings once the small size is being watched. */
  async whenIdle(run) {
    await controllersRest(run);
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
  tearDown,
};

const members = {
  createRig: () => RightsizingRig.create(),
  setUp: ({ rig }) => rig.web({ requests, limits: { memory: '2Gi' } }, { kind: 'StatefulSet' }),
  stages: [
    ({ rig }) => rig.createRightsizer({ replicas: { min: 3, max: 3 }, method: 'Rollout' }),
    async ({ rig, place }) => {
      await patchPodStatus(place, (await rig.pods())[0], { conditions: [{ type: 'Ready', status: 'False' }] });
      await rig.kill();
    },
  ],
  whenIdle: async (run) =>
    (await run.rig.pods()).some(({ status }) => status.containerStatuses?.[0].restartCount) || controllersRest(run),
  invariants: async (run) => run.saw('limits', (await run.rig.size()).limits.memory),
  endState: sizesOf,
  tearDown,
};

const selection = {
  createRig: () => RightsizingRig.create(),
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
  tearDown,
};
const namesOf = async ({ place }) => (await place.list('Rightsizer')).map(({ metadata }) => metadata.name);

const nodes = {
  createRig: () => RightsizingRig.withNodeGroup({ count: 2 }),
  async setUp() {},
  stages: [
    ({ rig }) => rig.createRightsizer({ watch: '2m', replicas: { min: 3, max: 3, scaleDownAfter: '5m' } }),
    async ({ rig, place }) => {
      await rig.tenantPods('app', 3, { cpu: '500m' });
      await rig.tenant.rolledOut();
      await place.patch('Rightsizer', rig.name, { spec: { replicas: { min: 1 } } });
    },
    ...Array(3).fill(({ rig }) => rig.pass('6m')),
  ],
  whenIdle: ({ rig }) => rig.tenant.rolledOut(),
  /** No instance ends with a pod on it. */
  async invariants(run) {
    const names = (await run.rig.nodes()).map(({ metadata }) => metadata.name);
    for (const name of names) run.saw('nodes', name);
    const hosts = (await run.rig.tenant.list('Pod')).flatMap(({ spec }) => spec.nodeName ?? []);
    expect(names).toEqual(expect.arrayContaining(hosts));
  },
  endState: async ({ rig }) => (await rig.nodes()).map(({ spec }) => spec.unschedulable ?? false),
  tearDown: ({ rig }) => rig.dismiss(),
};

const clean = testUnderFaults({
  'a resize in place': inPlace,
  'a resize that does harm': harm,
  'a member more, and an OOM kill': members,
  'a selector': selection,
  'a node more, and one less': nodes,
});

test('the clean runs do what they are meant to, and every action is in one', () => {
  const results = Object.values(clean);
  const settled = (size, replicas) => ({ template: size, pods: Array(replicas).fill(size), replicas, isHeld: false });
  expect(results.map(({ endState }) => endState)).toEqual([
    settled({ cpu: '168m', memory: '440Mi' }, 2),
    { isBack: true, podsAgree: true },
    settled({ cpu: '1', memory: '2458Mi' }, 3),
    [['all', 'all.deployment.web'], ['all']],
    [false, false],
  ]);
  expect(results.map(({ things }) => things)).toEqual([{ pods: 2 }, { limits: 2 }, { limits: 2 }, {}, { nodes: 3 }]);
  expect(results.flatMap(({ violations, furtherWrites }) => [...violations, ...furtherWrites])).toEqual([]);
  const taken = results.flatMap(({ actions }) => actions);
  // That one follows only a deletion in the middle of a plan, which is among the faults.
  expect(actionsOf(results[0].run.rig.work.reconcilers).filter((action) => !taken.includes(action))).toEqual([
    'uncordon',
  ]);
});
