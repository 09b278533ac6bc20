import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudWatchClient, DescribeAlarmsCommand } from '@aws-sdk/client-cloudwatch';
import { DescribeSnapshotsCommand, DescribeVolumesCommand, EC2Client } from '@aws-sdk/client-ec2';
import { ListSecretsCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientOf } from '../../../sandbox/client.js';
import { variablesFor } from '../../../sandbox/environment.js';
import { kubectl, outputOf, outrigger } from '../../../sandbox/run.js';
import { layoutOf } from '../../../sandbox/state.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { eventually } from '../../support/eventually.js';
import { ownSandbox } from '../own-sandbox.js';

const CHECKS = ['certificate', 'secret', 'backup', 'rollback', 'isolation'];
const own = ownSandbox('verify');
const file = join(own.folder, 'report.json');
let state, sandbox;

beforeAll(async () => void (sandbox = clientOf((state = await own.start()))));
afterAll(() => own.stop());

/** In a process group of its own, as in a terminal. The sandbox's clock goes on while it runs. */
function start(...flags) {
  const env = { ...variablesFor(state), PATH: layoutOf(state.folder).bin, HOME: own.folder };
  const args = [resolve('dist/cli/main.js'), 'verify', '--cluster=sandbox', `--report=${file}`, ...flags];
  const child = spawn(process.execPath, args, { env, detached: true });
  async function finish() {
    const output = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    while (child.exitCode === null && child.signalCode === null) {
      await Promise.race([sleep(1500), output]);
      if (flags.includes('--yes')) await sandbox.advance(MINUTE);
    }
    const [stdout, stderr, [code]] = await output;
    return { code, stdout, stderr };
  }
  return { child, finished: finish() };
}

const verify = (...flags) => start(...flags).finished;
const only = (check) => `--skip=${CHECKS.filter((each) => each !== check)}`;
const outcomes = () => JSON.parse(readFileSync(file, 'utf8')).results.map(({ outcome }) => outcome);

/** All that it can make, as AWS and the cluster have it. */
async function things() {
  const config = { endpoint: state.url, region: 'us-east-1', credentials: state.administrator };
  const [ec2, cloudWatch, secrets] = [EC2Client, CloudWatchClient, SecretsManagerClient].map(
    (Client) => new Client(config),
  );
  const { MetricAlarms } = await cloudWatch.send(new DescribeAlarmsCommand({}));
  return [
    ...(await kubectl(state, ['get', 'namespaces,persistentvolumes', '-o', 'name']))
      .split('\n')
      .filter((name) => /verify|volume/.test(name)),
    ...MetricAlarms.map(({ AlarmName }) => AlarmName).filter((name) => name.includes('verify')),
    ...(await ec2.send(new DescribeVolumesCommand({}))).Volumes.map(({ VolumeId }) => VolumeId),
    ...(await ec2.send(new DescribeSnapshotsCommand({}))).Snapshots.map(({ SnapshotId }) => SnapshotId),
    ...(await secrets.send(new ListSecretsCommand({ IncludePlannedDeletion: true }))).SecretList.map(
      ({ Name }) => Name,
    ),
    ...JSON.parse(outputOf(await outrigger(state, ['backup', 'list', '-o', 'json']))).items.map(({ name }) => name),
  ];
}

afterEach(async () => expect(await things()).toEqual([]));

test('without --yes it says what it would make and what that costs', async () =>
  expect(await verify()).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/EBS volumes.*\$0\.05.*Nothing was made/s),
  }));

test('it refuses the context of another cluster', async () => {
  const claim = (value) =>
    kubectl(state, ['annotate', '--overwrite', 'namespace', 'outrigger-system', `outrigger.dev/installation=${value}`]);
  await claim('outrigger/prod');
  const result = await verify('--yes').finally(() => claim('outrigger/sandbox'));
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('belongs to outrigger/prod') });
});

test('it passes a sound deployment', async () => {
  expect(await verify('--yes', '--timeout=2m')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/(✓ .*\n){5}/),
  });
  expect(outcomes()).toEqual(Array(5).fill('passed'));
});

test('it names a permission that was taken away, and its report does not name the account', async () => {
  const { template } = await sandbox.describeStack('outrigger');
  const edited = JSON.stringify(template).replaceAll('"secretsmanager:GetSecretValue"', '"secretsmanager:None"');
  await sandbox.deployStack('outrigger', JSON.parse(edited));
  const result = await verify('--yes', only('secret')).finally(() => sandbox.deployStack('outrigger', template));
  expect(result).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/✗ secret failed.*secretsmanager:GetSecretValue/),
  });
  expect(readFileSync(file, 'utf8')).toMatch(/<account>.*GetSecretValue/);
  expect(readFileSync(file, 'utf8')).not.toContain('123456789012');
});

test('it finds that isolation does not isolate, although the run succeeds', async () => {
  await sandbox.enforcePolicies('sandbox', false);
  const result = await verify('--yes', '--timeout=30s', only('isolation')).finally(() =>
    sandbox.enforcePolicies('sandbox', true),
  );
  expect(result).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/✗ isolation failed.*still reaches the API server/),
  });
});

test('after Ctrl-C it cleans up, and writes its report', async () => {
  const { child, finished } = start('--yes', '--timeout=2m');
  await eventually(async () => expect((await things()).join()).toContain('snap-'));
  process.kill(-child.pid, 'SIGINT');
  expect(await finished).toMatchObject({ code: 1, stdout: expect.not.stringContaining('Left behind') });
  expect(outcomes()).toContain('interrupted');
});
