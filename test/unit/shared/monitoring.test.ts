import { jest } from '@jest/globals';
import { signatureOf } from '../../../sandbox/aws/signature.js';
import { instantQuery } from '../../../shared/monitoring/prometheus.js';

const query = `sum(rate(errors{path=~"/a b*|é", code!='5+'}[5m]))`;
const answer = (resultType, result) => ({ status: 'success', data: { resultType, result } });

afterEach(() => jest.restoreAllMocks());

test("a query of Amazon's managed Prometheus is signed as it is sent", async () => {
  Object.assign(process.env, { AWS_ACCESS_KEY_ID: 'id', AWS_SECRET_ACCESS_KEY: 'secret' });
  const fetch = jest.spyOn(globalThis, 'fetch').mockResolvedValue(Response.json(answer('scalar', [0, '2'])));
  expect(
    await instantQuery('https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/ws-1/', query, { cluster: {} }),
  ).toEqual([2]);

  const [url, { headers }] = fetch.mock.calls[0];
  const [, scope, signed, signature] = /Credential=id\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(
    headers.authorization,
  );
  const request = {
    method: 'GET',
    url,
    body: '',
    date: headers['x-amz-date'],
    scope: scope.split('/'),
    headers: Object.fromEntries(signed.split(';').map((name) => [name, headers[name]])),
  };
  expect([url.pathname, url.searchParams.get('query'), scope, signature]).toEqual([
    '/workspaces/ws-1/api/v1/query',
    query,
    expect.stringContaining('/eu-west-1/aps/'),
    signatureOf(request, 'secret'),
  ]);
});

test('a Service is reached through the API server, and a range is refused', async () => {
  const read = { fetch: jest.fn(async () => answer('matrix', [])) };
  await expect(instantQuery('monitoring/https:prometheus:web/prefix', query, read)).rejects.toThrow(
    'an instant vector or a scalar',
  );
  expect(read.fetch.mock.calls[0][0]).toMatchObject({
    path: '/api/v1/namespaces/monitoring/services/https:prometheus:web/proxy/prefix/api/v1/query',
    query: { query },
  });
});
