import { answerTo } from '../../../functions/installer/custom-resource.js';
import { INSTALLATION, PREFLIGHT, ROLLOUT } from '../../../functions/installer/definition.js';

const ResourceProperties = {
  deployment: 'outrigger',
  alias: 'prod',
  clusterName: 'prod',
  capabilities: [],
  install: 'installer',
  accessEntries: 'managed',
  watcherIdentity: 'podIdentity',
  watcherImage: 'node',
  region: 'eu-west-1',
};
const ask = (request, withRetries, deadline = new AbortController().signal) =>
  answerTo(
    { RequestType: 'Create', ResourceType: INSTALLATION, ResourceProperties, ...request },
    { siteOf: (installation) => ({ installation, withRetries }), deadline },
  );

test('work that hangs is answered at the deadline', async () => {
  const deadline = new AbortController();
  const answer = ask({}, () => new Promise(() => {}), deadline.signal);
  deadline.abort();
  expect(await answer).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining('ran out of time') });
});

test("an error of any length is answered within CloudFormation's limit, and an Update keeps its id", async () => {
  const answer = await ask({ RequestType: 'Update', ResourceType: ROLLOUT, PhysicalResourceId: 'kept' }, () =>
    Promise.reject(new Error('€'.repeat(9000))),
  );
  expect(answer).toMatchObject({ Status: 'FAILED', PhysicalResourceId: 'kept' });
  expect(Buffer.byteLength(JSON.stringify(answer))).toBeLessThan(3500);
});

test('the Update that a rollback sends succeeds while the cluster is offline', async () => {
  const answer = await ask({ RequestType: 'Update', PhysicalResourceId: 'outrigger/prod' }, () =>
    Promise.reject(new Error('Offline')),
  );
  expect(answer).toEqual({ Status: 'SUCCESS', PhysicalResourceId: 'outrigger/prod', Reason: 'Offline' });
});

test('malformed properties are answered', async () => {
  expect(await ask({ ResourceProperties: {} })).toMatchObject({ Status: 'FAILED', PhysicalResourceId: 'untouched' });
});

test.each([
  ['a Create that changed nothing', { PhysicalResourceId: 'untouched' }],
  ['the preflight', { ResourceType: PREFLIGHT, PhysicalResourceId: 'outrigger/prod' }],
])('the Delete of %s needs no cluster, and not even sound properties', async (_, request) => {
  expect(await ask({ RequestType: 'Delete', ResourceProperties: {}, ...request })).toMatchObject({ Status: 'SUCCESS' });
});
