import { ListSubscriptionsByTopicCommand, SNSClient, SubscribeCommand, UnsubscribeCommand } from '@aws-sdk/client-sns';
import { spawn } from 'node:child_process';
import { GetObjectCommand, ListObjectVersionsCommand, S3Client } from '@aws-sdk/client-s3';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { parse } from 'yaml';
import { variablesFor } from '../../../sandbox/environment.js';
import { DAY, MINUTE } from '../../../shared/time/duration.js';
import { eventually } from '../../support/eventually.js';
import {
  awsConfig,
  cli,
  cliJson,
  jsonLines,
  newPlace,
  resourceNamed,
  sandbox,
  state,
} from '../../support/shared-sandbox.js';

// The CLI, through API Gateway's stand-in and IAM, to the bundled functions.

let place, web;

beforeEach(async () => {
  place = await newPlace();
  web = `ocert/web -n ${place.namespace}`;
  await place.issuer();
  await place.certificate('web', { restartDependents: true, guardrails: { approval: 'Required' } });
  await place.becomes('web');
  await sandbox.advance(0);
});

const planOf = async () => (await cliJson('plans')).items.find(({ namespace }) => namespace === place.namespace);

test('nothing moves until "outrigger approve", a changed plan needs a new approval, and the audit names the approver', async () => {
  await place.workload('app');
  await place.rolledOut();
  await sandbox.advance(61 * DAY);
  const first = await planOf();
  expect(jsonLines('notices').filter(({ text }) => text.includes(first.id))).toHaveLength(1);

  for (const access of ['read', 'operate']) {
    expect(await cli(`approve ${first.id}`, access)).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/^403 .* approve policy/),
    });
  }
  expect((await cli(`renew ${web}`, 'operate')).code).toBe(0);
  await sandbox.settle();
  expect(await cli(`approve ${first.id}`, 'approve')).toMatchObject({
    code: 4,
    stderr: expect.stringContaining('ended or changed'),
  });
  await sandbox.advance(DAY);
  expect(await place.rolls()).toEqual({ app: 0 });

  expect((await cli(['approve', (await planOf()).id, '--reason', 'Fine\u001b[2J by me'], 'approve')).code).toBe(0);
  await eventually(async () => expect(await place.rolls()).toEqual({ app: 1 }));
  await sandbox.settle();
  const { stdout } = await cli(`audit ${web}`, 'read');
  expect(stdout).toMatch(/user\/may-approve +approve .* Fine \[2J by me\n/);
  expect(stdout).toMatch(
    /restartWorkload +Deployment\/.*\/app +Succeeded .* Approved by arn:aws:iam::\d+:user\/may-approve\./,
  );
});

test('the read policy can look but not steer, the approve policy cannot operate, and an unsigned call is refused', async () => {
  const codes = async (access, commands) =>
    (await Promise.all(commands.map((command) => cli(command, access)))).map(({ code }) => code);
  expect(await codes('read', ['get', 'plans', `describe ${web}`, 'audit'])).toEqual([0, 0, 0, 0]);
  expect(
    await codes('read', ['pause', 'resume', `renew ${web}`, `reconcile ${web}`, 'reject x', 'redrive', 'doctor']),
  ).toEqual(Array(7).fill(3));
  expect(await codes('approve', ['plans', 'pause'])).toEqual([0, 3]);
  expect((await fetch(`${state.url}/v1/clusters`)).status).toBe(403);
});

test('status, get and describe show what is wrong, for people and for programs, with exit codes', async () => {
  await place.certificate('broken', { issuerRef: { name: 'nobody' } });
  await place.becomes('broken', { status: 'False' });
  await sandbox.settle();

  expect(await cli('status')).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/^CLUSTER +HEALTHY.*\nsandbox +True/),
  });
  const { stdout } = await cli(`get --not-ready -n ${place.namespace}`);
  expect(stdout).toMatch(
    /^CLUSTER +KIND +NAMESPACE +NAME +READY +STATUS\nsandbox +Certificate +\S+ +broken +False +Issuer nobody does not exist.*\n$/,
  );
  expect(parse((await cli(`get ${web} -o yaml`)).stdout, { version: '1.1' }).items).toEqual(
    (await cliJson(`get ${web}`)).items,
  );
  expect((await cli(`describe certificate web -n ${place.namespace}`)).stdout).toMatch(
    /Ready +True: Valid until[^]+Conditions:[^]+History:[^]+ issue /,
  );
  expect(await cli('describe ocert/no-such-thing')).toMatchObject({ code: 4, stdout: '' });
  expect(await cli('get pods')).toMatchObject({ code: 1, stderr: expect.stringContaining('There are: Certificate') });
});

test('a name that several have is not guessed at', async () => {
  const other = await newPlace();
  await other.certificate('web');
  await other.becomes('web', { status: 'False' });
  await sandbox.settle();
  expect(await cli('renew ocert/web')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`--cluster sandbox -n ${other.namespace}`),
  });
});

test('--watch prints again when something changes', async () => {
  const args = ['dist/cli/main.js', 'get', 'ocert', '-n', place.namespace, '--watch'];
  const watching = spawn(process.execPath, args, { env: variablesFor(state) });
  let printed = '';
  watching.stdout.on('data', (text) => (printed += text));
  try {
    await eventually(() => expect(printed).toContain('web'));
    await place.certificate('second');
    await eventually(() => expect(printed).toMatch(/second +True/));
  } finally {
    watching.kill();
  }
});

test('a pause of everything holds renewals with --all, shows in status, and ends with resume', async () => {
  const revision = async () => (await place.get('Certificate', 'web')).status.revision;
  await cli(['pause', '--all', '--reason', "It's (really) a freeze & more"]);
  try {
    await sandbox.advance(61 * DAY);
    expect([await revision(), (await cli('status')).stdout]).toEqual([
      1,
      expect.stringContaining(
        "Everything is paused by arn:aws:iam::123456789012:user/administrator (It's (really) a freeze & more)",
      ),
    ]);
  } finally {
    await cli('resume');
  }
  await eventually(async () => expect(await revision()).toBe(2));
});

test('the audit trail reaches the versioned bucket', async () => {
  await sandbox.advance(3 * MINUTE);
  const s3 = new S3Client(awsConfig());
  const Bucket = (await resourceNamed('AWS::S3::Bucket', 'Bucket')).attributes.Ref;
  const { Key, VersionId } = (
    await s3.send(new ListObjectVersionsCommand({ Bucket, Prefix: 'audit/sandbox/' }))
  ).Versions.at(-1);
  const text = await (await s3.send(new GetObjectCommand({ Bucket, Key, VersionId }))).Body.transformToString();
  expect(VersionId).not.toBe('null');
  expect(
    text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toContainEqual((await cliJson(`audit ${web}`)).items[0]);
});

describe('outrigger doctor', () => {
  async function brokenLinks(timeout = '30s') {
    const { code, stdout } = await cli(`doctor --cluster sandbox --timeout ${timeout} -o json`);
    const broken = JSON.parse(stdout).clusters[0].checks.filter(
      ({ outcome }) => outcome === 'fail' || outcome === 'pending',
    );
    expect(code).toBe(broken.length > 0 ? 2 : 0);
    return Object.fromEntries(broken.map(({ link, message, fix }) => [link, `${message} ${fix}`]));
  }

  async function without(stack, prefix, look) {
    const { template } = await sandbox.describeStack(stack);
    const Resources = Object.fromEntries(Object.entries(template.Resources).filter(([id]) => !id.startsWith(prefix)));
    const edited = JSON.parse(
      JSON.stringify({ ...template, Resources }).replace(
        new RegExp(`\\{"Fn::GetAtt":\\["${prefix}\\w*","Arn"]}`, 'g'),
        '"gone"',
      ),
    );
    await sandbox.deployStack(stack, edited);
    return look().finally(() => sandbox.deployStack(stack, template));
  }

  test('passes a sound deployment', async () => {
    expect(await cli('doctor --cluster sandbox')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^sandbox\n( {2}✓ .*\n){13}$/),
    });
  });

  test.each(['Pages', 'Notices'])('finds that nothing subscribes to the %s', async (topic) => {
    const sns = new SNSClient(awsConfig());
    const TopicArn = (await sandbox.describeStack('outrigger')).outputs[`${topic}TopicArn`];
    const [{ SubscriptionArn }] = (await sns.send(new ListSubscriptionsByTopicCommand({ TopicArn }))).Subscriptions;
    await sns.send(new UnsubscribeCommand({ SubscriptionArn }));
    const subscribe = () =>
      sns.send(new SubscribeCommand({ TopicArn, Protocol: 'https', Endpoint: 'https://pager.invalid' }));
    expect(await brokenLinks().finally(subscribe)).toEqual({ [topic]: expect.stringContaining('Nothing subscribes') });
  });

  test('finds the wrong authentication mode', async () => {
    const set = (authenticationMode) => sandbox.alterCluster('sandbox', { accessConfig: { authenticationMode } });
    await set('CONFIG_MAP');
    expect(await brokenLinks().finally(() => set('API'))).toEqual({
      'Authentication mode': expect.stringContaining('update-cluster-config'),
    });
  });

  test('finds a missing rule', async () => {
    expect(await without('outrigger', 'CertificatesProbes', () => brokenLinks('0s'))).toEqual({
      "An event's round trip": expect.stringContaining('No answer from certificates'),
    });
  });

  test('finds a missing right', async () => {
    const { rules } = await place.get('ClusterRole', 'outrigger:sweep');
    const set = (value) => place.patch('ClusterRole', 'outrigger:sweep', { rules: value });
    await set(rules.slice(1));
    expect(await brokenLinks().finally(() => set(rules))).toEqual({
      RBAC: expect.stringContaining('sweep function: it may not list certificates'),
    });
  });

  test('finds a silent watcher', async () => {
    await place.setWatchers(0);
    await sandbox.advance(5 * MINUTE);
    expect(await brokenLinks().finally(() => place.setWatchers(1))).toEqual({
      'Watcher heartbeat': expect.stringContaining('silent since'),
    });
  });

  test('finds dead letters, which redrive replays', async () => {
    await place.delete('Secret', 'web-tls');
    const detail = { kind: 'Certificate', namespace: place.namespace, name: 'web', correlationId: 'dead' };
    const MessageBody = JSON.stringify({
      source: 'outrigger.cluster.sandbox',
      'detail-type': 'Object Changed',
      time: await sandbox.now(),
      detail,
    });
    const QueueUrl = (await resourceNamed('AWS::SQS::Queue', 'CertificatesDeadLetters')).attributes.Ref;
    for (let i = 0; i < 12; i++)
      await new SQSClient(awsConfig()).send(new SendMessageCommand({ QueueUrl, MessageBody }));
    expect(await brokenLinks()).toEqual({ 'Dead letters': expect.stringContaining('12 of certificates') });

    expect(await cliJson('redrive')).toEqual({ moved: 12, more: false });
    await eventually(async () => expect(await place.secret('web-tls')).toBeDefined());
    expect(await brokenLinks()).toEqual({});
  });
});
