import { CloudWatchClient, PutMetricAlarmCommand, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { PublishCommand, SNSClient } from '@aws-sdk/client-sns';
import { ALARM_EVENT } from '../../../events/outside.js';
import { logLines } from '../../../sandbox/logs.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { eventually } from '../../support/eventually.js';
import { awsConfig, cli, cliJson, jsonLines, newPlace, sandbox, state } from '../../support/shared-sandbox.js';

const cloudWatch = new CloudWatchClient(awsConfig());
const web = { targetRef: { kind: 'Deployment', name: 'web' } };
let place, alarm;

const setAlarm = (StateValue) =>
  cloudWatch.send(new SetAlarmStateCommand({ AlarmName: alarm, StateValue, StateReason: 'Errors are high' }));
const image = async () => (await place.get('Deployment', 'web')).spec.template.spec.containers[0].image;

beforeEach(async () => {
  place = await newPlace();
  alarm = `${place.namespace} 5xx/"é"`;
  const Tags = [{ Key: 'outrigger.dev/owner', Value: `sandbox/${place.namespace}` }];
  const metric = { Namespace: 'Shop', MetricName: 'Errors', Statistic: 'Sum', Period: 60, EvaluationPeriods: 1 };
  await cloudWatch.send(
    new PutMetricAlarmCommand({
      AlarmName: alarm,
      ...metric,
      ComparisonOperator: 'GreaterThanThreshold',
      Threshold: 5,
      Tags,
    }),
  );
  await setAlarm('OK');
  await place.workload('web');
  await place.rolledOut();
});

test('a bad deploy and SetAlarmState lead to a rollback, a verification and an audit trail, with no sweep', async () => {
  const steps = [{ rollback: web }, { verify: { checks: [{ alarm }] } }];
  await place.create('Runbook', 'errors', { spec: { triggers: [{ alarm }], steps } });
  await place.becomes('errors', { reason: 'NoHealthyRevision' }, 'Runbook');
  await sandbox.advance(11 * MINUTE);

  await place.kubectl(`set image deployment/web app=app:crash -n ${place.namespace}`);
  await setAlarm('ALARM');
  await eventually(async () => expect(await image()).toBe('app:1'));
  await setAlarm('OK');
  const { name } = (await place.list('RunbookRun'))[0].metadata;
  await place.kubectl(`wait --for=condition=Ready orun/${name} -n ${place.namespace} --timeout=60s`);
  await sandbox.settle();

  const { stdout } = await cli(`describe orun/${name}`);
  expect(stdout).toMatch(
    /Evidence:.*runs app:crash.*Timeline:.*began to fire: Errors are high.*back from app:crash.* is OK\..*Succeeded/s,
  );
  const { items } = await cliJson(`audit orun/${name}`);
  expect(items.map(({ action }) => action).reverse()).toEqual([
    'recordEvidence',
    'proposePlan',
    'startPlan',
    'restoreTemplate',
    'endPlan',
  ]);
  expect(logLines(state.folder, 'containment').join()).toMatch(/"Name":"TimeToContainment","Unit":"Milliseconds"/);

  for (const access of ['read', 'operate']) expect(await cli(`evidence ${name}`, access)).toMatchObject({ code: 3 });
  expect(await cli(`evidence ${name}`, 'evidence')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Deployment web:.*runs app:crash.*Pods:.*Log of web-/s),
  });

  expect(await cli(`undo ${name}`, 'read')).toMatchObject({ code: 3 });
  expect(await cli(`undo ${name} --wait --timeout 1m`, 'operate')).toMatchObject({ code: 0 });
  expect(await image()).toBe('app:crash');
  expect(await cli(`undo ${name}`)).toMatchObject({ stderr: expect.stringContaining('nothing left to undo') });
});

test('a forged alarm event and a forged notification reach the function, and start nothing', async () => {
  await place.create('Runbook', 'errors', { spec: { triggers: [{ alarm }], steps: [{ restart: web }] } });
  await place.becomes('errors', { status: 'True' }, 'Runbook');
  await sandbox.settle();
  const count = async () =>
    Object.entries(await sandbox.callCounts()).find(([call]) => /Containment.*DescribeAlarms/.test(call))[1];
  const [before, logged] = [await count(), logLines(state.folder, 'containment').length];

  const Detail = JSON.stringify({ alarmName: alarm, state: { value: 'ALARM' } });
  const Entries = [{ Source: ALARM_EVENT.source, DetailType: ALARM_EVENT.type, Detail }];
  await new EventBridgeClient(awsConfig()).send(new PutEventsCommand({ Entries }));
  const TopicArn = (await sandbox.describeStack('outrigger-cluster-sandbox')).outputs.AlertTopicArn;
  await new SNSClient(awsConfig()).send(new PublishCommand({ TopicArn, Message: 'Everything is on fire' }));
  await sandbox.settle();

  expect([
    await count(),
    jsonLines('messages').some((message) => message.TopicArn?.endsWith(':outrigger-alerts-sandbox')),
  ]).toEqual([before + 1, true]);
  expect([await place.list('RunbookRun'), await place.rolls()]).toEqual([[], { web: 0 }]);
  expect(logLines(state.folder, 'containment').slice(logged).join()).not.toContain('"ERROR"');
});

test('outrigger run checks its parameters, shows a dry run, and waits for a real one', async () => {
  const parameters = [{ name: 'count', type: 'integer', minimum: 1 }];
  await place.create('Runbook', 'grow', { spec: { parameters, steps: [{ scale: { ...web, replicas: '$(count)' } }] } });
  await place.becomes('grow', { status: 'True' }, 'Runbook');
  await sandbox.settle();
  const run = (flags, access = 'operate') => cli(`run grow -n ${place.namespace} ${flags}`, access);

  expect(await run('--param count=many')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('must be a whole number'),
  });
  expect(await run('--param count=3', 'approve')).toMatchObject({ code: 3 });
  expect(await run('--param count=3 --dry-run')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Scale Deployment web to 3'),
  });
  expect(await place.rolls()).toEqual({ web: 0 });
  expect(await run('--param count=3 --wait --reason sale')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('may-operate asked for it (sale)'),
  });
  const { lastRun } = (await place.get('Runbook', 'grow')).status;
  expect(await cli(`resolve ${lastRun}`, 'read')).toMatchObject({ code: 3 });
  expect(await cli(`resolve ${lastRun} --wait --timeout 1m`, 'operate')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('may-operate resolved the run'),
  });
  expect((await place.get('Deployment', 'web')).spec.replicas).toBe(3);
});
