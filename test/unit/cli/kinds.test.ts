import { execFile } from 'node:child_process';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listen } from '../../../sandbox/host/network.js';

let server, url, calls;
beforeAll(async () => {
  server = createServer(async (request, response) => {
    calls.push({ path: request.url, ...(await json(request)) });
    response.end(JSON.stringify({ message: 'Done.' }));
  });
  url = `http://127.0.0.1:${await listen(server)}`;
});
afterAll(() => server.close().closeAllConnections());

function cli(words) {
  calls = [];
  const env = {
    OUTRIGGER_URL: url,
    AWS_ENDPOINT_URL: url,
    AWS_REGION: 'eu-west-1',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
  };
  const args = ['dist/cli/main.js', ...words.split(' '), '--cluster', 'prod', '-n', 'shop'];
  return new Promise((resolve) =>
    execFile(process.execPath, args, { env }, (error, _, stderr) => resolve({ status: error?.code ?? 0, stderr })),
  );
}

test.each([
  ['abort web', 'Canary'],
  ['abort canary.outrigger.dev/web', 'Canary'],
  ['abort ofleet/web', 'FleetRollout'],
  ['retry FleetRollout.outrigger.dev/web', 'FleetRollout'],
])('"%s" is about the %s', async (words, kind) => {
  expect(await cli(words)).toMatchObject({ status: 0 });
  expect(calls).toMatchObject([{ kind, name: 'web' }]);
});

test.each([
  ['abort odelivery/web', 'Canary or a FleetRollout'],
  ['promote ofleet/web', 'Canary'],
  ['failover opgdb/web', 'PostgresCluster'],
  ['run orun/web', 'Runbook'],
])('"%s" is refused, and does nothing to a %s of that name', async (words, kinds) => {
  expect(await cli(words)).toEqual({ status: 1, stderr: expect.stringContaining(`is for a ${kinds}, and`) });
  expect(calls).toEqual([]);
});
