import { SecretsRig } from '../../support/secrets-rig.js';

const rotation = {
  createRig: () => SecretsRig.create(),
  setUp: async ({ rig }) => rig.pass('1d'),
  stages: [
    ({ rig, place }) => {
      const sources = [{ secretId: rig.id('key'), generate: [{ key: 'token' }], rotation: { schedule: '0 3 1 * *' } }];
      return place.create('ManagedSecret', 'app', { spec: { secretName: 'app', sources, deletionPolicy: 'Delete' } });
    },
    ({ rig }) => (rig.now = new Date('2030-02-01T03:00:00Z')),
    ({ rig }) => (rig.now = new Date('2030-03-01T03:00:00Z')),
    async (run) => {
      run.last = await run.rig.data();
      await run.place.delete('ManagedSecret', 'app');
    },
  ],
  /** What pods have is always in Secrets Manager too, and what they had before is still in their Secret. */
  async invariants(run) {
    const { rig } = run;
    const [data, ...stored] = [
      await rig.data(),
      await rig.stored(rig.id('key')),
      await rig.stored(rig.id('key'), 'AWSPREVIOUS'),
    ];
    run.saw('current values', stored[0]?.token);
    if (!data) return;
    expect(stored.map((each) => each?.token)).toContain(data.token);
    if (run.inUse && run.inUse !== data.token)
      run.saw('values kept for the overlap', data.token_previous === run.inUse && run.inUse);
    run.inUse = data.token;
  },
  async endState({ rig, last }) {
    return { isDeleted: !(await rig.data()), wasCurrent: last.token === (await rig.stored(rig.id('key'))).token };
  },
};

export const SCENARIOS = { 'generation, two rotations and deletion': rotation };
