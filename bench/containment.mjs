// From SetAlarmState to the first change in the cluster, through bus, queue and the bundled function.
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudWatchClient, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch';
import { clientOf } from '../dist/sandbox/client.js';
import { kubectl } from '../dist/sandbox/run.js';
import { deployments } from '../dist/shared/kube/builtins.js';
import { KubeClient } from '../dist/shared/kube/client.js';
import { pathOf } from '../dist/shared/kube/objects.js';
import { watch } from '../dist/shared/kube/watch.js';
import { MINUTE } from '../dist/shared/time/duration.js';
import { connectionTo, inSandbox, percentile } from './support.mjs';

const NAMES = Array.from({ length: 40 }, (_, index) => `app-${index}`);
const TARGET_MILLISECONDS = 2000;

const templateOf = (name, image) => ({
  metadata: { labels: { app: name } },
  spec: { containers: [{ name: 'app', image }] },
});

const manifestsOf = (name) => [
  {
    ...{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name } },
    spec: { selector: { matchLabels: { app: name } }, template: templateOf(name, 'app:1') },
  },
  {
    ...{ apiVersion: 'outrigger.dev/v1', kind: 'Runbook', metadata: { name } },
    spec: { triggers: [{ alarm: name }], steps: [{ rollback: { targetRef: { kind: 'Deployment', name } } }] },
  },
];

async function prepare(state) {
  const sandbox = clientOf(state);
  for (const name of NAMES) await sandbox.setAlarm(name, 'OK', 'sandbox/default');
  await kubectl(
    state,
    ['apply', '-f', '-'],
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: NAMES.flatMap(manifestsOf) }),
  );
  await kubectl(state, ['wait', '--for=condition=Available', 'deployment', '--all', '--timeout=2m']);
  for (const minutes of [3, 11]) await sandbox.advance(minutes * MINUTE);
  await kubectl(state, ['wait', '--for=condition=Ready', 'orunbook', '--all', '--timeout=2m']);
}

/** Gives a function that times `cause` until a watch sees a Deployment with an image. */
function stopwatchOn(connection, signal) {
  let awaited;
  void (async () => {
    for await (const { object } of watch(connection, deployments, { content: 'whole', signal })) awaited?.(object);
  })().catch((error) => signal.aborted || console.error(error));

  return async (name, image, cause) => {
    const seen = new Promise((resolve) => {
      awaited = ({ metadata, spec }) =>
        metadata.name === name && spec.template.spec.containers[0].image === image && resolve(performance.now());
    });
    const start = performance.now();
    await cause();
    const end = await Promise.race([seen, sleep(MINUTE, undefined, { ref: false })]);
    if (!end) throw new Error(`${name} did not get ${image} within a minute.`);
    return end - start;
  };
}

async function measure(state) {
  const connection = connectionTo(state);
  const cloudWatch = new CloudWatchClient({
    endpoint: state.url,
    region: 'us-east-1',
    credentials: state.administrator,
  });
  const watching = new AbortController();
  const time = stopwatchOn(connection, watching.signal);
  const deploy = (name) =>
    new KubeClient(connection).request({
      method: 'PATCH',
      path: pathOf(deployments, { namespace: 'default', name }),
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { spec: { template: templateOf(name, 'app:crash') } },
    });
  const ring = (AlarmName) =>
    cloudWatch.send(new SetAlarmStateCommand({ AlarmName, StateValue: 'ALARM', StateReason: 'Bench' }));

  const samples = { patch: [], alarm: [] };
  for (const name of NAMES) {
    samples.patch.push(await time(name, 'app:crash', () => deploy(name)));
    samples.alarm.push(await time(name, 'app:1', () => ring(name)));
    // One incident at a time: the next must not wait under the cluster's cap.
    await kubectl(state, [
      'wait',
      '--for=condition=Ready',
      'orun',
      `--selector=outrigger.dev/runbook=${name}`,
      '--timeout=1m',
    ]);
  }
  watching.abort();
  connection.close();
  return samples;
}

await inSandbox(async (state) => {
  await prepare(state);
  const { patch, alarm } = await measure(state);
  const row = (share) => ({
    'alarm to first change, ms': Math.round(percentile(alarm, share)),
    'a bare patch, ms': Math.round(percentile(patch, share)),
    ratio: Math.round(percentile(alarm, share) / percentile(patch, share)),
  });
  console.table({ p50: row(0.5), p95: row(0.95), max: row(1) });
  const isMet = percentile(alarm, 0.95) <= TARGET_MILLISECONDS;
  console.log(
    `${NAMES.length} incidents. The target, ${TARGET_MILLISECONDS} ms at p95, is ${isMet ? 'met' : 'missed'}.`,
  );
  process.exitCode = isMet ? 0 : 1;
});
