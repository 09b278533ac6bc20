import { AUTO, ReloaderRig } from '../../support/reloader-rig.js';

const pausedRestart = {
  createRig: () => ReloaderRig.create(),
  async setUp({ rig }) {
    await rig.configure('one');
    await rig.deploy({ ...AUTO, 'deployment.reloader.stakater.com/pause-period': '1h' });
    await rig.settle();
  },
  stages: [({ rig }) => rig.configure('two'), ({ rig }) => rig.pass('2h')],
  /** A Deployment that is created after the change needs no restart. */
  afterRecreation: { endState: { isPaused: false, rollouts: 0 } },
  async endState({ place }) {
    const rollouts = (await place.list('ReplicaSet')).length - 1;
    const { spec } = await place.get('Deployment', 'web');
    return { isPaused: spec.paused ?? false, rollouts };
  },
};

export const SCENARIOS = { 'a reload with a pause period': pausedRestart };
