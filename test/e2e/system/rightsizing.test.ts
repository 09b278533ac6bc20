import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MIB } from '../../../shared/kube/quantity.js';
import { eventually } from '../../support/eventually.js';
import { NODE_IMAGE } from './image.js';
import { cli, folder, newPlace, sandbox, startPrometheus } from './real-cluster.js';

const NAMESPACE = 'catalog';
const [DAYS, EVERY] = [8, 60];
let shop;

/** cAdvisor's two series of one container, in OpenMetrics. `spoil` can change a sample, or drop it. */
function seriesOf(labels, cores, mebibytes, { from = 0, to = DAYS, spoil = (value) => value } = {}) {
  const start = Math.floor(Date.now() / 1000) - DAYS * 86_400;
  const all = { cluster: 'sandbox', namespace: NAMESPACE, container: 'app', job: 'kubelet', ...labels };
  const text = Object.entries(all).map(([name, value]) => `${name}="${value}"`);
  const lines = (metric, valueAt) =>
    Array.from({ length: ((to - from) * 86_400) / EVERY }, (_, i) => {
      const value = spoil(valueAt(i), i, metric);
      return value === undefined ? '' : `${metric}{${text}} ${value} ${start + from * 86_400 + i * EVERY}\n`;
    }).join('');
  return {
    cpu: lines('container_cpu_usage_seconds_total', (i) => i * EVERY * cores),
    memory: lines('container_memory_working_set_bytes', () => mebibytes * MIB),
  };
}

function spoil(value, minute, metric) {
  if (minute % 2000 > 1700) return undefined;
  if (minute % 97 === 0) return 'NaN';
  // The container restarts every ten hours.
  return metric.includes('cpu') ? value - Math.floor(minute / 600) * 600 * EVERY * 0.15 : value;
}

const HISTORY = [
  seriesOf({ pod: 'web-5d4f8b9c7d-x2k4p' }, 0.15, 100),
  // The same usage, as it is really found: doubled, broken, handed from one revision to the next, and among neighbours.
  ...['kubelet', 'cadvisor'].flatMap((job) => [
    seriesOf({ pod: 'rough-5d4f8b9c7d-x2k4p', job }, 0.15, 100, { to: 5, spoil }),
    seriesOf({ pod: 'rough-66b7dfbdfc-nv7m2', job }, 0.15, 100, { from: 5, spoil }),
  ]),
  ...[
    { pod: 'rough-agent-x2k4p' },
    { pod: 'rough-29123456-x2k4p' },
    { container: '' },
    { cluster: 'other' },
    { namespace: 'other' },
  ].map((labels) => seriesOf({ pod: 'rough-5d4f8b9c7d-x2k4p', ...labels }, 3, 3000, { from: 7 })),
];

beforeAll(async () => {
  shop = await newPlace(NAMESPACE);
  const [file, data] = ['history.txt', 'tsdb'].map((name) => join(folder, name));
  writeFileSync(file, `${['cpu', 'memory'].flatMap((each) => HISTORY.map((series) => series[each])).join('')}# EOF\n`);
  execFileSync('promtool', ['tsdb', 'create-blocks-from', '--max-block-duration=500h', 'openmetrics', file, data]);
  await startPrometheus({});
});

const requests = { cpu: '600m', memory: '1Gi' };
const SMALL = { cpu: '168m', memory: '110Mi' };

async function deploy(name, resources, replicas = 1) {
  const containers = [
    { name: 'app', image: NODE_IMAGE, command: ['node', '-e', 'setInterval(() => {}, 1e9)'], resources },
  ];
  await shop.workload(name, { spec: { replicas }, pod: { containers, volumes: [], terminationGracePeriodSeconds: 0 } });
  await shop.rolledOut();
}

const rightsize = (name, spec) =>
  shop.create('Rightsizer', name, { spec: { targetRef: { kind: 'Deployment', name }, ...spec } });
const planIs = (pattern) =>
  eventually(async () => {
    const { state, message } = (await shop.get('Rightsizer', 'web')).status.plan;
    expect(`${state}: ${message}`).toMatch(pattern);
  }, 90);

/** As the kubelet reports them. */
const runsWith = (resources) =>
  eventually(
    async () =>
      expect((await shop.list('Pod')).map(({ status }) => status.containerStatuses[0].resources)).toEqual([resources]),
    60,
  );

test('gaps, doubled series, NaN, counter resets and neighbours do not skew the advice', async () => {
  await deploy('rough', { requests }, 0);
  await rightsize('rough', {});
  await shop.becomes('rough', { status: 'True' }, 'Rightsizer');
  expect((await shop.get('Rightsizer', 'rough')).status).toMatchObject({
    confidence: 'High',
    containers: [{ requests: SMALL }],
  });
});

// By a rollout: this kubelet keeps no cgroups for pods, and without them it cannot resize one.
test('an oversized Deployment is resized, and put back when its alarm fires', async () => {
  const large = { requests, limits: { memory: '2Gi' } };
  await deploy('web', large);
  await sandbox.setAlarm('latency', 'OK', `sandbox/${NAMESPACE}`);
  await rightsize('web', { mode: 'Apply', checks: [{ alarm: 'latency' }] });
  await planIs(/Watch for 30m/);
  await runsWith({ requests: SMALL, limits: { memory: '220Mi' } });
  expect(await cli('savings -o csv')).toContain('Deployment/web,"1 x 168m CPU, 110Mi"');

  await sandbox.setAlarm('latency', 'ALARM');
  await planIs(/^Undone: The alarm latency is ALARM/);
  await runsWith(large);
});
