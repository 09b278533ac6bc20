import { findOperators } from '../../../functions/operators/inventory/find.js';

const metadata = (name) => ({ namespace: 'operators', name });
const INSTALLED = { metadata: metadata('etcd.v1.0.0'), spec: { version: '1.0.0' }, status: { phase: 'Succeeded' } };

function problemsWith(status, serviceVersions = [INSTALLED]) {
  const subscriptions = [{ metadata: metadata('mine'), spec: { name: 'etcd', source: 'ours' }, status }];
  const found = findOperators({ subscriptions, serviceVersions, workloads: [], addOns: [] });
  return found.flatMap(({ problems }) => problems);
}
const withCondition = (type, status) => ({
  installedCSV: INSTALLED.metadata.name,
  conditions: [{ type, status, message: 'the cause' }],
});

test.each(['ResolutionFailed', 'InstallPlanFailed', 'BundleUnpackFailed'])(
  'a Subscription with %s is a problem, though the version before it still runs',
  (type) => {
    expect(problemsWith(withCondition(type, 'True'))).toEqual([`The Subscription mine has ${type}: the cause`]);
    expect(problemsWith(withCondition(type, 'False'))).toEqual([]);
  },
);

test('an upgrade that waits for approval is no problem', () => {
  expect(problemsWith(withCondition('InstallPlanPending', 'True'))).toEqual([]);
});

test("a Subscription that has installed nothing gives OLM's reason", () => {
  const status = { ...withCondition('ResolutionFailed', 'True'), installedCSV: undefined };
  expect(problemsWith(status, [])).toEqual([
    expect.stringContaining('has installed nothing'),
    expect.stringContaining('the cause'),
  ]);
});
