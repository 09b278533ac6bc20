import { jest } from '@jest/globals';
import { Records } from '../../shared/store/records.js';
import { injectionsOf, runScenario } from '../../shared/testing/index.js';
import { check, inWorld, testUnderFaults } from './harness.js';
import { SCENARIOS } from './scenarios/certificates.js';
import { SEED } from './seed.js';

const clean = testUnderFaults(SCENARIOS);

afterEach(() => jest.restoreAllMocks());

test('the clean runs do what they are meant to, and every action is in one', () => {
  expect(Object.values(clean).map(({ things }) => things)).toEqual([
    { 'root keys': 1, roots: 1, Secrets: 1, certificates: 1, 'deleted Secrets': 1 },
    { 'root keys': 1, roots: 2, Secrets: 2, certificates: 4, 'deleted Secrets': 1 },
    { Secrets: 1, certificates: 2, restarts: 2 },
  ]);
  for (const { endState, violations, furtherWrites } of Object.values(clean)) {
    expect({ ...endState, violations, furtherWrites }).toMatchObject({
      statusIsOfTheSecret: true,
      everyIssueIsAudited: true,
      violations: [],
      furtherWrites: [],
    });
  }
  // The test of the issuers' scenarios shows that these are all that it lacks.
  const actions = ['deleteSecret', 'restartWorkload', 'renewRoot'];
  expect(Object.values(clean).flatMap((result) => result.actions)).toEqual(expect.arrayContaining(actions));
});

test('the harness fails when the lease is taken out', async () => {
  const name = 'an approved restart';
  const { acquire } = Records.prototype;
  // Everyone is handed the lease that is held, so nothing excludes and nothing fences.
  jest.spyOn(Records.prototype, 'acquire').mockImplementation(async function (key, ...times) {
    const held = await this.one(key);
    return held?.leaseId ? { key, id: held.leaseId, state: held.state ?? {} } : acquire.call(this, key, ...times);
  });
  const unguarded = await runScenario(inWorld(SCENARIOS[name]), SEED);
  const changes = injectionsOf('an overlapping invocation', unguarded).filter(
    ({ call }) => call.isWrite && !['table', 'queue'].includes(call.service),
  );
  const found = [];
  for (const injection of changes) found.push(...(await check(SCENARIOS[name], unguarded, injection)).differences);
  expect(found).toContainEqual(expect.stringMatching(/^(things|endState|announced) is /));
});
