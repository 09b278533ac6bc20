import { CanaryRig } from '../support/canary-rig.js';
import { eventually } from '../support/eventually.js';
import { Rig } from '../support/rig.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';

// What happens when admission refuses the pods that a change needs.

let rig, place;

async function allowPods(count) {
  await place.create('ResourceQuota', 'full', { spec: { hard: { pods: String(count) } } });
  await eventually(async () => expect((await place.get('ResourceQuota', 'full')).status.used).toBeDefined());
}

describe('a Canary', () => {
  const SHARED = { 'app:1': 80, 'app:2': 20 };
  beforeEach(async () => ({ place } = rig = await CanaryRig.create()));

  test.each([undefined, 'httpRoute', 'ingress'])(
    'with the router %s, if the promoted pods never become ready, the healthy canary keeps serving',
    async (router) => {
      await rig.releasing(router, { analysis: { stepWeights: [20] } });
      await allowPods(5);
      for (const wait of ['1m', '1s', '1m', '2h', '1m']) await rig.sweep(wait);
      expect(await rig.traffic()).toEqual(SHARED);
      expect(await rig.ready()).toMatchObject({
        reason: 'Stuck',
        message: expect.stringContaining('1 of 4 are ready'),
      });
    },
  );

  test('a rollback gives up the room that the stable pods lack, and says so if that is not enough', async () => {
    await rig.releasing(undefined, { promotion: 'Manual' });
    await rig.reach({ weight: 50 });
    await allowPods(5);
    await place.patch('Deployment', 'web', { spec: { replicas: 6 } });
    await rig.api('abort', { cluster: rig.cluster.alias, namespace: place.namespace, name: 'web' });
    for (const wait of ['1s', '1m']) await rig.sweep(wait);
    await eventually(async () => expect(await rig.traffic()).toEqual(SHARED));
    await rig.sweep('2h');
    expect(await rig.ready()).toMatchObject({ reason: 'Stuck', message: expect.stringContaining('delete ReplicaSet') });
  });
});

describe("the restart of a Certificate's dependents", () => {
  beforeEach(async () => {
    ({ place } = rig = await Rig.create());
    await place.issuer();
    await place.certificate('web', { restartDependents: true });
    await rig.sweep();
  });

  test('a workload that does not come back halts the rest, until it does', async () => {
    await place.workload('a');
    await place.workload('b');
    await place.rolledOut();
    // The pods that run are well, but no new one can start.
    await allowPods(2);

    await rig.sweep('61d');
    for (let round = 0; round < 8; round++) await rig.sweep('5m');
    expect(await place.rolls()).toEqual({ a: 1, b: 0 });
    expect(await place.ready('web')).toMatchObject({
      status: 'False',
      message: expect.stringContaining('Deployment a has not come back'),
    });

    await place.delete('ResourceQuota', 'full');
    await place.patch('Deployment', 'a', { metadata: { annotations: { nudge: 'now' } } });
    await place.rolledOut();
    await rig.command('resume', 'web');
    for (let minute = 0; minute < 4; minute++) await place.rolledOut().then(() => rig.sweep('1m'));
    expect((await place.rolls()).b).toBe(1);
    expect(await place.ready('web')).toMatchObject({ status: 'True' });
  });

  test('a second change of the Secret does not get past a workload that has not come back', async () => {
    await place.workload('b');
    await place.workload('z');
    await place.rolledOut();
    await place.patch('Deployment', 'b', { spec: { paused: true } });
    await allowPods(2);
    await rig.sweep('61d');
    await place.patch('Deployment', 'b', { spec: { paused: false } });
    expect(await place.rolls()).toEqual({ b: 2, z: 1 });

    await rig.command('renew', 'web');
    for (let round = 0; round < 4; round++) await rig.sweep('5m');
    expect(await place.rolls()).toEqual({ b: 2, z: 2 });
    expect((await place.ready('web')).message).toContain('Deployment z has not come back');
  });
});

test('a node is kept if the pod that it lost cannot be made again', async () => {
  ({ tenant: place } = rig = await RightsizingRig.withNodeGroup());
  await rig.alarm('slo', 'OK');
  await rig.tenantPods('app', 3, { cpu: '500m', memory: '1Gi' });
  await place.rolledOut();
  await allowPods(0);
  await rig.rightsizer({ replicas: { min: 1, max: 9, scaleDownAfter: '1h' }, checks: [{ alarm: 'slo' }] });
  await rig.sweep('61m');
  await rig.reach(/Watch for/);
  await rig.sweep('31m');
  await rig.reach(/^Undone: .*ReplicaSet \S+ has 2 of its 3 pods/);
  expect((await rig.nodes()).map(({ spec }) => spec.unschedulable)).toEqual([undefined, undefined, undefined]);
});
