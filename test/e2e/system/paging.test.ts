import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { SecretsManagerClient, UpdateSecretCommand } from '@aws-sdk/client-secrets-manager';
import { parse } from 'yaml';
import { clientOf } from '../../../sandbox/client.js';
import { shellLinesFor } from '../../../sandbox/environment.js';
import { Processes } from '../../../sandbox/host/processes.js';
import { logLines } from '../../../sandbox/logs.js';
import { outputOf, outrigger } from '../../../sandbox/run.js';
import { layoutOf } from '../../../sandbox/state.js';
import { mapConcurrently } from '../../../shared/collections.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { Channels, wordsIn } from '../../support/channels.js';
import { Place } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { installSyncKinds, syncOf } from '../../support/syncs.js';
import { ownSandbox } from '../own-sandbox.js';
import { prepareNamespaces } from './namespaces.js';

// One story, in order: the guide "Set up paging", and then an incident from its alert to its resolved page.

const ALERTMANAGER = '127.0.0.1:9093';
const blocksOf = (page, language) =>
  [...readFileSync(page, 'utf8').matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)\\n\`\`\``, 'gms'))].map(
    ([, text]) => text,
  );

const [settings] = blocksOf('docs/paging.md', 'yaml').map((text) => parse(text));
const own = ownSandbox('paging', {
  ...settings,
  capabilities: ['containment'],
  clusters: [{ name: 'sandbox', alertmanager: `http://${ALERTMANAGER}` }],
});
let state, sandbox, channels, processes, shop, system;

const cli = async (command) => outputOf(await outrigger(state, command.split(' ')));
const advancing = (check) => eventually(() => sandbox.advance(MINUTE / 2).then(check));
const lastChat = () => wordsIn(channels.got.slack.at(-1).blocks);
const openPages = () => channels.incidents.filter(({ status }) => status === 'triggered');

beforeAll(async () => {
  prepareNamespaces();
  [state, channels] = await Promise.all([own.start(), Channels.start()]);
  sandbox = clientOf(state);
  processes = new Processes(own.folder, layoutOf(own.folder).logs);
  [shop, system] = [await Place.create(state, 'sandbox', 'shop'), new Place(state, 'sandbox', 'outrigger-system')];
  await sandbox.advance(MINUTE);
});

afterEach(() => expect(channels.invalid).toEqual([]));

afterAll(async () => {
  await processes?.stopAll();
  channels?.stop();
  for (const place of [shop, system]) place?.connection.close();
  await own.stop();
});

async function startAlertmanager() {
  const { AlertTopicArn, AlertPolicyArn } = (await sandbox.describeStack('outrigger-cluster-sandbox')).outputs;
  const keys = await sandbox.keysWithPolicy('alertmanager', AlertPolicyArn);
  const sigv4 = { region: 'us-east-1', access_key: keys.accessKeyId, secret_key: keys.secretAccessKey };
  const { receivers } = parse(blocksOf('docs/runbooks.md', 'yaml').find((text) => text.startsWith('receivers:')));
  Object.assign(receivers[0].sns_configs[0], { topic_arn: AlertTopicArn, api_url: state.url, sigv4 });
  const route = { receiver: 'outrigger', group_by: ['...'], group_wait: '0s', group_interval: '1s' };
  const file = join(own.folder, 'alertmanager.json');
  writeFileSync(file, JSON.stringify({ route, receivers }));
  const flags = [
    `--config.file=${file}`,
    `--storage.path=${own.folder}/alerts`,
    `--web.listen-address=${ALERTMANAGER}`,
  ];
  const program = ['env', 'AWS_EC2_METADATA_DISABLED=true', 'prometheus-alertmanager'];
  processes.start('alertmanager', [...program, ...flags, '--cluster.listen-address=']);
  await eventually(async () => expect((await fetch(`http://${ALERTMANAGER}/-/ready`)).ok).toBe(true));
}

async function postAlert(alert) {
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify([alert]) };
  expect((await fetch(`http://${ALERTMANAGER}/api/v2/alerts`, request)).status).toBe(200);
}

test('before the secrets exist, the test of the routes fails, and status and doctor say so', async () => {
  expect(await outrigger(state, ['notify', 'test'])).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/pagerduty .* failed .*outrigger\/pagerduty could not be read/),
  });
  expect(await outrigger(state, ['status'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('route pagerduty'),
  });
  expect(await outrigger(state, ['doctor'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('✗ Route pagerduty'),
  });
});

test("the guide's commands set up both routes", async () => {
  expect(parse(readFileSync('examples/settings/paging.yaml', 'utf8'))).toMatchObject(settings);
  const prelude = [
    'set -e',
    ...shellLinesFor(state),
    `outrigger() { '${process.execPath}' '${resolve('dist/cli/main.js')}' "$@"; }`,
  ];
  const env = {
    PATH: `${dirname(process.env.TEST_AWS_CLI)}:${process.env.PATH}`,
    HOME: own.folder,
    PAGERDUTY_KEY: channels.secretOf('pagerDuty'),
    SLACK_URL: channels.secretOf('slack'),
  };
  const script = [...prelude, ...blocksOf('docs/paging.md', 'sh')].join('\n');
  const { stdout } = await promisify(execFile)('bash', ['-c', script], { cwd: own.folder, env });
  expect(stdout).toMatch(/slack-payments .* accepted.*✓ Pages +They go to pagerduty/s);
  expect([channels.incidents, lastChat()]).toMatchObject([
    [{ status: 'resolved' }],
    expect.stringContaining('Nothing is wrong'),
  ]);
});

test('an alert on one of 50 Deployments pages, is approved and rolled back, and resolve ends the page', async () => {
  await startAlertmanager();
  await shop.kubectl('label namespace shop outrigger.dev/rollback=enabled');
  const names = Array.from({ length: 50 }, (_, index) => `web-${index}`);
  await mapConcurrently(names, 5, (name) => shop.workload(name, { pod: { volumes: [] }, spec: { replicas: 1 } }));
  await installSyncKinds(shop);
  await syncOf(shop, 'Kustomization', 'apps', ['web-17']);
  await shop.rolledOut();
  const { metadata, spec } = parse(readFileSync('examples/runbooks/stuck-deployments.yaml', 'utf8'));
  await system.create('Runbook', metadata.name, {
    metadata: { labels: { owner: 'payments' } },
    spec: { ...spec, guardrails: { approval: 'Required' } },
  });
  await sandbox.advance(MINUTE);
  await sandbox.advance(11 * MINUTE);
  await advancing(async () => expect(await system.ready(metadata.name, 'Runbook')).toMatchObject({ status: 'True' }));

  // Flux manages the Deployment that breaks, so the run has a hold to release.
  const isHeld = async () => (await shop.get('Kustomization', 'apps')).spec.suspend === true;
  await shop.kubectl('set image deployment/web-17 app=app:crash -n shop');
  const alert = {
    labels: { alertname: 'KubeDeploymentRolloutStuck', namespace: 'shop', deployment: 'web-17' },
    annotations: { summary: 'web-17 is stuck, <!channel>.', runbook_url: 'https://runbooks.example.com/stuck' },
  };
  await postAlert(alert);

  await eventually(() =>
    expect([openPages().length, lastChat()]).toEqual([1, expect.stringContaining('outrigger approve')]),
  );
  const [page] = openPages();
  expect(page).toMatchObject({
    severity: 'critical',
    summary: expect.stringContaining(alert.annotations.summary),
    links: [{ href: alert.annotations.runbook_url }],
  });
  for (const text of [lastChat(), Object.values(page.custom_details).join('\n')])
    expect(text).toMatch(/web-17 is stuck.*runbooks.example.com.*image: app:crash → app:1.*outrigger approve/s);
  await sandbox.setAlarm('outrigger-sandbox-ContainmentsWaiting', 'ALARM');
  await sandbox.advance(MINUTE);
  const imagesOf = async () =>
    (await shop.list('Deployment')).map(({ spec }) => spec.template.spec.containers[0].image);
  expect([openPages(), await imagesOf()]).toEqual([[page], expect.arrayContaining(['app:crash'])]);

  await cli(/^outrigger (approve \S+)$/m.exec(lastChat())[1]);
  await advancing(async () => expect(await imagesOf()).toEqual(names.map(() => 'app:1')));
  await postAlert({ ...alert, endsAt: new Date().toISOString() });
  const run = async () => (await system.list('RunbookRun'))[0];
  await advancing(async () => expect((await run()).status.phase).toBe('Succeeded'));
  const generations = (await shop.list('Deployment')).filter(({ metadata }) => metadata.generation > 1);
  expect(generations.map(({ metadata }) => metadata.name)).toEqual(['web-17']);
  await sandbox.advance(MINUTE);
  expect([page.status, await isHeld()]).toEqual(['triggered', true]);

  await cli(`resolve ${(await run()).metadata.name}`);
  await advancing(() => expect([page.status, lastChat()]).toEqual(['resolved', expect.stringMatching(/^Resolved: /)]));
  expect([openPages(), await isHeld()]).toEqual([[], false]);
}, 400_000);

test("an alarm pages until it is OK, also through a 429, and the notifier's permissions are all used", async () => {
  const { KeyArn: KmsKeyId } = (await sandbox.describeStack('outrigger')).outputs;
  const secrets = new SecretsManagerClient({
    endpoint: state.url,
    region: 'us-east-1',
    credentials: state.administrator,
  });
  const SecretString = channels.secretOf('pagerDuty');
  await secrets.send(new UpdateSecretCommand({ SecretId: 'outrigger/pagerduty', SecretString, KmsKeyId }));
  channels.answers.pagerDuty.push([429, '', { 'retry-after': '1' }]);
  await sandbox.setAlarm('outrigger-ChannelFailing-slack-payments', 'ALARM');
  await eventually(() => expect(openPages()).toHaveLength(1));
  expect(openPages()[0].custom_details['What to do']).toContain('outrigger notify test slack-payments');
  await sandbox.setAlarm('outrigger-ChannelFailing-slack-payments', 'OK');
  await eventually(() => expect(openPages()).toEqual([]));

  const grants = (await sandbox.grants()).filter(({ role }) => /notifier/i.test(role));
  const unused = grants.filter(({ used, action }) => !used && !/^(logs|xray):/.test(action));
  expect([grants.length > 5, unused]).toEqual([true, []]);
  const log = logLines(state.folder, 'notifier').join('\n');
  expect(log).toContain('"ChannelFailing-pagerduty":');
  expect(log).not.toMatch(new RegExp(`${channels.token}|${channels.routingKey}`));
});
