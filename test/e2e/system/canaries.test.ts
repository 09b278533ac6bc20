import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { createWeb } from '../../support/web.js';
import { startGateway } from './gateway.js';
import { NODE_IMAGE } from './image.js';
import { clearPlaces, cli, folder, newPlace, sandbox, startPrometheus } from './real-cluster.js';

/** It starts slowly and dies at once, so a request that comes too early or too late is lost. */
const SERVER = `const [version, counts] = [process.env.VERSION, {}];
const series = (code) => ['count{', 'bucket{le="0.01",', 'bucket{le="+Inf",'].map((start) =>
  'http_server_request_duration_seconds_' + start + 'http_response_status_code="' + code + '"} ' + counts[code] + '\\n');
const server = require('http').createServer(({ url }, response) => {
  if (url === '/metrics') return response.end(Object.keys(counts).flatMap(series).join(''));
  const code = version === 'bad' && Math.random() < 0.3 ? 500 : 200;
  counts[code] = (counts[code] ?? 0) + 1;
  response.writeHead(code, { version }).end();
});
setTimeout(() => server.listen(80), 2000);
process.on('SIGTERM', process.exit);`;

let place;

beforeAll(async () => {
  const job = { job_name: 'pods', file_sd_configs: [{ files: [join(folder, 'pods.json')], refresh_interval: '1s' }] };
  await startPrometheus({ global: { scrape_interval: '1s' }, scrape_configs: [job] });
});
afterEach(clearPlaces);

/** Debian's Prometheus cannot find pods by itself. */
async function listTargets() {
  const groups = (await place.list('Pod'))
    .filter(({ status }) => status.podIP)
    .map(({ metadata: { namespace, name: pod }, status }) => ({
      targets: [`${status.podIP}:80`],
      labels: { cluster: 'sandbox', namespace, pod },
    }));
  writeFileSync(join(folder, 'pods.json'), JSON.stringify(groups));
}

async function reach(phase) {
  await eventually(async () => {
    await Promise.all([listTargets(), sleep(1000)]);
    expect((await place.get('Canary', 'web')).status.phase).toBe(phase);
  }, 180);
}

/** Gives the answers that callers got meanwhile. */
async function release(version, router, ending) {
  const stop = await startGateway(place, router);
  const sweeps = setInterval(() => void sandbox.advance(0), 5000);
  await place.kubectl(`set env deployment/web VERSION=${version} -n ${place.namespace}`);
  await reach(ending).finally(() => clearInterval(sweeps));
  await sleep(2000);
  const answers = await stop();
  process.stderr.write(`${version}, by ${router ?? 'ratio'}: ${JSON.stringify(answers)}\n`);
  return Object.keys(answers).sort();
}

async function deploy(router) {
  place = await newPlace();
  const container = {
    name: 'app',
    image: NODE_IMAGE,
    command: ['node', '-e', SERVER],
    env: [{ name: 'VERSION', value: 'first' }],
    readinessProbe: { tcpSocket: { port: 80 }, periodSeconds: 1, timeoutSeconds: 5 },
    ports: [{ containerPort: 80 }],
  };
  const spec = await createWeb(place, router, { replicas: 3, pod: { containers: [container], volumes: [] } });
  await place.kubectl(`rollout status deployment/web -n ${place.namespace} --timeout=120s`);
  const analysis = { interval: '10s', stepWeights: [25, 50], minRequests: 50, maxFailedChecks: 2 };
  await place.create('Canary', 'web', { spec: { ...spec, analysis, settle: '4s' } });
  await place.becomes('web', { status: 'True' }, 'Canary');
}

test('by an HTTPRoute, a good release loses no request, and a bad one is rolled back on its errors in Prometheus', async () => {
  await deploy('httpRoute');
  expect(await release('good', 'httpRoute', 'Promoted')).toEqual(['200 from first', '200 from good']);
  expect(await release('bad', 'httpRoute', 'RolledBack')).toEqual(['200 from bad', '200 from good', '500 from bad']);
  const described = await cli(`describe ocanary/web -n ${place.namespace}`).catch(({ message }) => message);
  expect(described).toMatch(/At 25%: failed, 2 of 2\. \d+ of \d+ requests failed/);
}, 400_000);

test('by the ratio of its pods, a good release loses no request', async () => {
  await deploy();
  expect(await release('good', undefined, 'Promoted')).toEqual(['200 from first', '200 from good']);
}, 400_000);
