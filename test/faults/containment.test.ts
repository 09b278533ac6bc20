import { SCENARIOS } from './scenarios/containment.js';
import { actionsOf } from '../support/actions.js';
import { AUTOMATED } from '../support/syncs.js';
import { testUnderFaults } from './harness.js';

const clean = testUnderFaults(SCENARIOS);

test('the clean runs do what they are meant to, and every action is in one', async () => {
  const results = Object.values(clean);
  expect(results.map(({ things }) => things)).toEqual([
    { runs: 1, templates: 6 },
    { runs: 1, policies: 1, Jobs: 2 },
    { runs: 2, 'deleted runs': 1 },
    {},
    { runs: 1 },
  ]);
  expect(results.map(({ endState }) => endState)).toEqual([
    {
      contained: { image: 'app:1', mode: 'good', isHeld: true, templates: 4 },
      undone: { image: 'app:2', mode: 'bad', isHeld: false, templates: 6 },
      phases: ['Undone'],
    },
    {
      contained: { labels: ['outrigger.dev/isolated'], policies: 1, concurrency: 2 },
      undone: { labels: ['role'], policies: 0 },
      phases: ['Undone'],
    },
    { image: 'app:1', tenants: 0, phases: ['Succeeded'] },
    { image: 'app:1', mode: 'good', isHeld: false, templates: 2, phases: [] },
    { image: 'app:1', syncPolicy: { automated: AUTOMATED }, phases: ['Resolved'] },
  ]);
  expect(results.flatMap(({ violations, furtherWrites }) => [...violations, ...furtherWrites])).toEqual([]);
  const taken = results.flatMap(({ actions }) => actions);
  expect(
    (await actionsOf('containment', results[0].stage.rig.work)).filter((action) => !taken.includes(action)),
  ).toEqual([]);
});
