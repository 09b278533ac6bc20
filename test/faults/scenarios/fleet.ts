import { configMap, FleetRig } from '../../support/fleet-rig.js';
import { PolicyRig } from '../../support/policy-rig.js';

const PORTLESS = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'refused' } };
const rolling =
  (...manifests) =>
  ({ rig }) =>
    rig.roll([configMap('always'), ...manifests], { timeout: '1h' });

/** The harness does not know what is still to come. */
async function whileRolling({ rig }) {
  for (
    let count = 0;
    count < 30 && (await rig.status())?.conditions?.some(({ reason }) => /RollingBack|Progressing/.test(reason));
    count++
  )
    await rig.sweep('1m');
}

/** Deleting a rollout leaves what it has applied, and a new one neither prunes that nor has a revision to go back to. */
const leaving = (...names) => ({ endState: Object.fromEntries(names.map((name) => [name, { key: 'value' }])) });

const rollout = (parts) => ({
  createRig: () => FleetRig.create(),
  whenIdle: whileRolling,
  /** What is in every revision is never made twice, and no cluster is told of a revision that it cannot get. */
  async invariants(run) {
    const { rig, place } = run;
    run.saw('always', (await place.get('ConfigMap', 'always'))?.metadata.uid);
    const stored = await rig.ports.revisions.list(rig.name);
    // A table that goes back has orders again whose revisions were discarded since.
    run.everStored = [...new Set([...(run.everStored ?? []), ...stored])];
    for (const { revision } of (await rig.ports.orders.all(rig.name)).values())
      expect(run.hasLostTable ? run.everStored : stored).toContain(revision);
  },
  endState: ({ rig }) => rig.configMaps(),
  ...parts,
});

export const SCENARIOS = {
  'a first rollout': rollout({ stages: [rolling(configMap('first'))] }),
  'a revision that prunes': rollout({
    setUp: rolling(configMap('first')),
    stages: [rolling(configMap('second'))],
    afterRecreation: leaving('always', 'first', 'second'),
  }),
  'a revision that fails': rollout({
    setUp: rolling(configMap('second')),
    stages: [rolling(configMap('third'), PORTLESS)],
    afterRecreation: leaving('always', 'second', 'third'),
  }),
  'a rollout that drifts, and is deleted': rollout({
    setUp: rolling(configMap('second')),
    stages: [
      ({ rig, place }) => place.patch('ConfigMap', 'second', { data: { key: 'edited' } }).then(() => rig.pass('6m')),
      ({ rig }) => rig.system.delete('FleetRollout', rig.name),
    ],
    endState: async ({ rig }) => [
      await rig.configMaps(),
      await rig.status('FleetDelivery'),
      await rig.ports.revisions.list(rig.name),
    ],
  }),

  'a policy that is enforced, undoes an upgrade, and is deleted': {
    createRig: () => PolicyRig.create(),
    setUp: ({ rig, place }) => place.workload(rig.name, { image: 'op:1.0' }).then(() => place.rolledOut()),
    stages: [
      ({ rig }) =>
        rig.apply({
          mode: 'Enforce',
          allowedCatalogs: ['ours'],
          operators: [{ name: rig.name, rollbackOnFailure: true, timeout: '1m' }],
        }),
      ({ rig }) => rig.upgrade('op:crash'),
      ({ rig }) => rig.system.delete('OperatorPolicy', rig.name),
    ],
    // A new policy has not seen the operator healthy, so it has nothing to go back to.
    afterRecreation: { endState: ['op:crash', [1], undefined] },
    async invariants(run) {
      if (await run.place.get(...run.rig.admission[1])) run.saw('enforced', true);
    },
    endState: async ({ rig, place }) => [
      await rig.image(),
      await place.rolls().then(Object.values),
      await place.get(...rig.admission[0]),
    ],
  },
};
