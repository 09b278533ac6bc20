// From SetAlarmState to the first change in the cluster, through bus, queue and the bundled function.
import { CloudWatchClient, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch';
import { clientOf } from '../dist/sandbox/client.js';
import { kubectl } from '../dist/sandbox/run.js';
import { deployments } from '../dist/shared/kube/builtins.js';
import { KubeClient } from '../dist/shared/kube/client.js';
import { pathOf } from '../dist/shared/kube/objects.js';
import { MINUTE } from '../dist/shared/time/duration.js';
import { connectionTo, inSandbox, reportLatency, stopwatchOn } from './support.mjs';

const NAMES = Array.from({ length: 40 }, (_, index) => `app-${index}`);
const TARGET_MILLISECONDS = 2000;

const templateOf = (name, image) => ({
  metadata: { labels: { app: name } },
  spec: { containers: [{ name: 'app', image }] },
});

const manifestsOf = (name) => [
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: { app: name } }, template: templateOf(name, 'app:1') },
  },
  {
    apiVersion: 'outrigger.dev/v1',
    kind: 'Runbook',
    metadata: { name },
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

async function measure(state) {
  const connection = connectionTo(state);
  const cloudWatch = new CloudWatchClient({
    endpoint: state.url,
    region: 'us-east-1',
    credentials: state.administrator,
  });
  const watching = new AbortController();
  const time = stopwatchOn(connection, deployments, watching.signal);
  const runs =
    (image) =>
    ({ spec }) =>
      spec.template.spec.containers[0].image === image;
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
    samples.patch.push(await time(name, runs('app:crash'), () => deploy(name)));
    samples.alarm.push(await time(name, runs('app:1'), () => ring(name)));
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
  reportLatency('alarm to first change', alarm, patch, TARGET_MILLISECONDS);
});
