import { jest } from '@jest/globals';
import { Records } from '../../shared/store/records.js';
import { SCENARIOS } from './certificate-scenarios.js';
import { check, injectionsOf, testUnderFaults } from './harness.js';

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
  const overlaps = injectionsOf('an overlapping invocation', clean[name]).sort((a, b) => a.index - b.index);
  const isAChange = ({ index }) =>
    clean[name].run.calls.filter(
      ({ service, invocation }) => !['table', 'queue'].includes(service) && invocation.hint.name,
    )[index].isWrite;

  const runAll = async () => {
    for (const injection of overlaps.filter(isAChange)) await check(SCENARIOS[name], clean[name], injection);
  };
  await expect(runAll()).rejects.toMatchObject({
    matcherResult: { actual: { where: { fault: 'an overlapping invocation' } } },
  });
});
