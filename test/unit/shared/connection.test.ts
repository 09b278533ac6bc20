import { collect } from '../../../shared/collections.js';
import { secrets } from '../../../shared/kube/builtins.js';
import { KubeClient } from '../../../shared/kube/client.js';
import { Connection } from '../../../shared/kube/connection.js';
import { fakeApiServer, json } from '../../support/fake-api-server.js';

const get = (connection) => new KubeClient(connection).get(secrets, { namespace: 'a', name: 'b' });

test('many requests share one TLS handshake and one look-up, and objects come back as they were sent', async () => {
  const object = { unknown: { from: [] }, time: '2030-01-01T00:00:00Z' };
  const { connection, observed } = await fakeApiServer(({ response }) => json(response, object));
  for (let i = 0; i < 20; i++) expect(await get(connection)).toEqual(object);
  expect(observed).toMatchObject({ handshakes: 1, lookUps: 1 });
});

test('requests in flight are capped', async () => {
  const { connection, observed } = await fakeApiServer(({ response }) => json(response, {}), { maxInFlight: 3 });
  await Promise.all(Array.from({ length: 20 }, () => get(connection)));
  expect(observed.handshakes).toBe(3);
});

test('a 429 carries its Retry-After, even when it is plain text', async () => {
  const { connection } = await fakeApiServer(({ response }) =>
    response.writeHead(429, { 'retry-after': '7' }).end('Slow down'),
  );
  await expect(get(connection)).rejects.toMatchObject({
    status: 429,
    retryAfter: 7000,
    message: '429 Too Many Requests',
  });
});

test('a kept connection that the server has closed is replaced unnoticed', async () => {
  const { connection, observed } = await fakeApiServer(({ response, count }) =>
    count === 2 ? response.destroy() : json(response, { count }),
  );
  await get(connection);
  expect(await get(connection)).toEqual({ count: 3 });
  expect(observed.handshakes).toBe(2);
});

test('silence is a failure, before the answer and in the middle of it', async () => {
  const { connection } = await fakeApiServer(({ response, count }) => count === 2 && response.write('{"half":'), {
    timeout: 300,
  });
  for (let i = 0; i < 2; i++)
    await expect(get(connection)).rejects.toMatchObject({
      name: 'UnreachableError',
      message: expect.stringContaining('silent'),
    });
});

test('after three failures the breaker fails fast, then tries again and looks the cluster up again', async () => {
  let [now, isDown] = [0, true];
  const answer = ({ response }) => (isDown ? response.destroy() : json(response, {}));
  const { connection, observed } = await fakeApiServer(answer, { clock: () => new Date(now) });
  for (let i = 0; i < 10; i++) await expect(get(connection)).rejects.toThrow('does not answer');
  expect(observed.requests).toHaveLength(3);

  [now, isDown] = [10_000, false];
  expect(await get(connection)).toEqual({});
  expect(observed.lookUps).toBe(4);
});

test("a server that is not the cluster's is never sent the token", async () => {
  const { server, observed } = await fakeApiServer(({ response }) => json(response, {}));
  const locate = async () => ({ server: `https://127.0.0.1:${server.address().port}`, ca: 'another CA' });
  await expect(get(new Connection({ locate, token: async () => 'token' }))).rejects.toThrow('self-signed');
  expect(observed.requests).toEqual([]);
});

test('a list whose token expires fails; it does not end early', async () => {
  const { connection } = await fakeApiServer(({ query, response }) =>
    query.continue
      ? json(response, { message: 'too old' }, 410)
      : json(response, { items: [{}], metadata: { continue: 'next' } }),
  );
  await expect(collect(new KubeClient(connection).list(secrets))).rejects.toMatchObject({ status: 410 });
});
