import { injectionsOf } from '../../shared/testing/index.js';
import { actionsOf, check, testUnderFaults } from './harness.js';
import { SCENARIOS } from './scenarios/backups.js';

const clean = testUnderFaults(SCENARIOS);

test('the clean runs do what they are meant to, and every action is in one', () => {
  const results = Object.values(clean);
  expect(results.map(({ things }) => things)).toEqual([{ snapshots: 1 }, { volumes: 1, tables: 1 }, {}, {}, {}]);
  expect(results.map(({ endState }) => endState)).toEqual([
    { phases: ['Completed'], stored: [{ all: 'Completed' }, { all: 'Completed' }], copies: 1, lastHook: 'thaw' },
    {
      phase: 'Completed',
      created: 3,
      isLinked: true,
      hasItsData: true,
      files: ['first.tar.gz', 'inventory.json', 'manifest.json'],
    },
    [['Failed'], {}, []],
    {
      reason: 'Scheduled',
      lastDrill: 'job-20300104000000-drill',
      stored: { 'job-20300104000000': 'Completed' },
      phases: ['Completed'],
    },
    ['job-2', 'job-3', 'job-4'],
  ]);
  expect(results.flatMap(({ violations, furtherWrites }) => [...violations, ...furtherWrites])).toEqual([]);
  const { reconcilers, tasks } = results[0].stage.rig.work;
  const actions = [...actionsOf(reconcilers), ...Object.keys(tasks)];
  expect(results.flatMap((result) => result.actions)).toEqual(expect.arrayContaining(actions));
});

describe.each(['killed after a write', 'a write applied, its reply lost'])(
  '%s, at the call for the snapshot',
  (fault) => {
    const [[name, scenario]] = Object.entries(SCENARIOS);
    const injection = () => injectionsOf(fault, clean[name]).find(({ call }) => call.name === 'CreateSnapshotCommand');

    /** The same, but a snapshot is remembered only once EC2 has answered. */
    async function rigWithoutIntents() {
      const rig = await scenario.createRig();
      const [{ actions }] = rig.work.reconcilers;
      const { takeSnapshots } = actions;
      const answered = (asks = {}) => Object.fromEntries(Object.entries(asks).filter(([, { id }]) => id));
      actions.takeSnapshots = (step, input, write, work) =>
        takeSnapshots(step, input, write, {
          ...work,
          remember: (memo) => work.remember({ ...memo, asks: answered(memo.asks) }),
        });
      return rig;
    }

    test('doubles none', async () =>
      expect(await check(scenario, clean[name], injection())).toEqual({ hasStruck: true, differences: [] }));

    test('is found out when the intent is not recorded', async () => {
      const { differences } = await check({ ...scenario, createRig: rigWithoutIntents }, clean[name], injection());
      expect(differences).toContainEqual(expect.stringContaining('things is {"snapshots":2}'));
    });
  },
);
