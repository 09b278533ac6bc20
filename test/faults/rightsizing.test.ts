import { actionsOf } from '../support/actions.js';
import { testUnderFaults } from './harness.js';
import { SCENARIOS } from './scenarios/rightsizing.js';

const clean = testUnderFaults(SCENARIOS);

test('the clean runs do what they are meant to, and every action is in one', async () => {
  const results = Object.values(clean);
  const settled = (size, replicas) => ({ template: size, pods: Array(replicas).fill(size), replicas, isHeld: false });
  expect(results.map(({ endState }) => endState)).toEqual([
    settled({ cpu: '168m', memory: '440Mi' }, 2),
    { isBack: true, podsAgree: true },
    settled({ cpu: '1', memory: '2458Mi' }, 3),
    [['all', 'all.deployment.web'], ['all']],
    [false, false],
    ['merged: Resize', 'open: Revert'],
    ['closed: Resize'],
  ]);
  expect(results.map(({ things }) => things)).toEqual([
    { pods: 2 },
    { limits: 2 },
    { limits: 2 },
    {},
    { nodes: 3 },
    { pulls: 2, branches: 1 },
    { pulls: 1, branches: 1 },
  ]);
  expect(results.flatMap(({ violations, furtherWrites }) => [...violations, ...furtherWrites])).toEqual([]);
  const taken = results.flatMap(({ actions }) => actions);
  // That one follows only a deletion in the middle of a plan, which is among the faults.
  expect(
    (await actionsOf('rightsizing', results[0].stage.rig.work)).filter((action) => !taken.includes(action)),
  ).toEqual(['uncordon']);
});
