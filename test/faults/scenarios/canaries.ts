import { BAD, CanaryRig, GOOD } from '../../support/canary-rig.js';
import { controllersRest, livePods, setImage, tracesIn } from '../../support/web.js';

const common = { createRig: () => CanaryRig.create() };
const FEW_STEPS = { stepWeights: [25], maxFailedChecks: 2 };

/** Settling waits leave no trace that the harness could see, so this lets them pass. */
async function restWhileTidying({ rig, place }) {
  for (let count = 0; count < 20; count++) {
    await controllersRest(place);
    const { state } = (await rig.record('web')) ?? {};
    const isMoving = state?.memo?.waitingSince !== undefined || state?.memo?.tellAt !== undefined;
    if (!isMoving) return;
    await rig.sweep('1m');
  }
}

const ofFunction = (canary) => ({
  ...common,
  setUp: async (run) => (run.spec = await run.rig.function()),
  stages: [({ place, spec }) => place.create('Canary', 'web', { spec: { ...spec, analysis: FEW_STEPS } })],
  whenIdle: ({ rig }) => rig.serve({ 1: GOOD, 2: canary }),
  /** No share but that of a step, and never a promotion of the bad one. */
  async invariants({ rig, saw }) {
    const alias = await rig.alias();
    saw('shares', alias[2]);
    const allowed = [{ version: '1' }, { version: '1', 2: 0.25 }, ...(canary === GOOD ? [{ version: '2' }] : [])];
    expect(allowed).toContainEqual(alias);
  },
  endState: ({ rig }) => rig.alias(),
});

const ofDeployment = (router, stages, workload) => ({
  ...common,
  async setUp(run) {
    await run.place.create('ConfigMap', 'config', { data: { mode: 'first' } });
    run.spec = await run.rig.deployment(router, { replicas: 2, ...workload });
  },
  stages: [
    ({ place, spec }) =>
      place.create('Canary', 'web', { spec: { ...spec, analysis: { ...spec.analysis, ...FEW_STEPS } } }),
    ...stages,
  ],
  whenIdle: restWhileTidying,
  /** Every request has a ready pod to go to. */
  async invariants({ rig, saw }) {
    const traffic = await rig.traffic();
    expect(traffic).not.toHaveProperty('lost');
    for (const image of Object.keys(traffic)) saw('images with traffic', image);
  },
  async endState({ rig, place }) {
    await controllersRest(place);
    return { traffic: await rig.traffic(), pods: (await livePods(place)).length, ...(await tracesIn(place, router)) };
  },
});

/** The same, with the Canary already in place when the faults begin. */
function alreadyAdopted({ setUp, stages: [adopt, ...stages], ...rest }) {
  return { ...rest, stages, setUp: (run) => setUp(run).then(() => adopt(run)) };
}

const WITH_CONFIG = { pod: { volumes: [{ name: 'config', configMap: { name: 'config' } }] } };
const toSecond = ({ place }) => setImage(place, 'app:2');

const harmful = ofDeployment('ingress', [toSecond]);
const restarted = { spec: { template: { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': 'now' } } } } };

export const SCENARIOS = {
  'a good version': ofFunction(GOOD),
  'a bad version': ofFunction(BAD),
  'a Deployment with a ConfigMap is adopted': ofDeployment('httpRoute', [], WITH_CONFIG),
  'a good template with a ConfigMap, by an HTTPRoute': alreadyAdopted(
    ofDeployment('httpRoute', [toSecond], WITH_CONFIG),
  ),
  'a bad template, by an Ingress': {
    ...harmful,
    /** The alarm fires just while the new pods have traffic. */
    async setUp(run) {
      await harmful.setUp(run);
      const send = run.rig.cloudWatch.send.bind(run.rig.cloudWatch);
      run.rig.cloudWatch.send = async (command) => {
        run.rig.alarms.find('slo').StateValue = 'app:2' in (await run.rig.traffic()) ? 'ALARM' : 'OK';
        return send(command);
      };
    },
  },
  'a restart and a deletion, with no router': ofDeployment(undefined, [
    ({ place }) => place.patch('Deployment', 'web', restarted),
    ({ place }) => place.delete('Canary', 'web'),
  ]),
  'a deletion after a bad template': alreadyAdopted(
    ofDeployment(undefined, [
      ({ place }) => setImage(place, 'app:crash'),
      ({ place }) => place.delete('Canary', 'web'),
    ]),
  ),
};
