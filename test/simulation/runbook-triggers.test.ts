import { createServer } from 'node:http';
import { ALERTS } from '../../events/outside.js';
import { jsonReply, listen, serving } from '../../sandbox/host/network.js';
import { ContainmentRig, web } from '../support/containment-rig.js';
import { eventually } from '../support/eventually.js';
import { LEAP_DAY } from '../support/runbook-steps.js';

// What starts a run, and what must not.

let rig, place;

async function start(cluster) {
  rig = await ContainmentRig.create({ cluster });
  place = rig.place;
  await place.workload('web');
  await rig.alarm('errors', 'OK');
}

const onAlarm = (spec) =>
  rig.runbook('book', { triggers: [{ alarm: 'errors' }], steps: [{ scale: { ...web, replicas: 3 } }], ...spec });
const replicas = async (name = 'web') => (await place.get('Deployment', name)).spec.replicas;
const triggers = async () => (await place.get('Runbook', 'book')).status.triggers;

describe('an alarm', () => {
  beforeEach(() => start());

  test('delivered five times starts one run, also after the cooldown, while it goes on firing', async () => {
    await onAlarm();
    await rig.setAlarm('errors', 'ALARM');
    for (let more = 0; more < 4; more++) rig.deliver(rig.lastAlarmEvent);
    await rig.drain();
    await rig.sweep('3h');
    rig.deliver(rig.lastAlarmEvent);
    await rig.drain();
    expect([await rig.phases(), await replicas()]).toEqual([['Succeeded'], 3]);
    expect(rig.telemetry.counts).toMatchObject({ RunsStarted: 1, TimeToContainment: 0 });
  });

  test('does not start a second run when its first is deleted', async () => {
    await onAlarm();
    await rig.alarm('errors', 'ALARM');
    await place.delete('RunbookRun', (await rig.runs())[0].metadata.name);
    await rig.sweep('2h');
    expect(await rig.runs()).toEqual([]);
  });

  test('that flaps starts one run, keeps its containment, and is answered again only after the cooldown', async () => {
    await onAlarm({ onRecovery: 'Undo' });
    for (let flap = 0; flap < 5; flap++) {
      for (const value of ['ALARM', 'OK']) {
        await rig.alarm('errors', value);
        await rig.sweep('2m');
      }
    }
    await rig.alarm('errors', 'ALARM');
    expect([await rig.phases(), await place.rolls()]).toEqual([['Succeeded'], { web: 1 }]);
    expect(await triggers()).toEqual([expect.stringContaining('no run starts, since the cooldown lasts until')]);
    await rig.sweep('11m');
    expect([await rig.phases(), await place.rolls()]).toEqual([['Succeeded', 'Succeeded'], { web: 1 }]);
  });

  test('that is OK again when its event comes starts nothing, and nor does a forged event', async () => {
    await onAlarm();
    await rig.setAlarm('errors', 'ALARM');
    const ringing = rig.lastAlarmEvent;
    await rig.alarm('errors', 'OK');
    rig.deliver(ringing);
    rig.deliver({ ...ringing, Detail: JSON.stringify({ alarmName: 'no/such alarm', state: { value: 'ALARM' } }) });
    const reconciles = rig.telemetry.counts.Reconciles;
    await rig.drain();
    expect([await rig.runs(), await replicas(), rig.telemetry.counts.Reconciles]).toEqual([[], 1, reconciles + 1]);
  });

  test('whose event is lost is found by the sweep', async () => {
    await onAlarm();
    await rig.setAlarm('errors', 'ALARM');
    rig.queue.length = 0;
    await rig.sweep('1m');
    expect([await rig.phases(), await replicas()]).toEqual([['Succeeded'], 3]);
    expect((await rig.runs())[0].status.timeToContainment).toBe('60s');
  });

  test('that is composite is honoured while it is suppressed', async () => {
    await rig.alarm('deploying', 'ALARM');
    await rig.alarm('all', 'OK', { AlarmRule: 'ALARM(errors)', ActionsSuppressor: 'deploying' });
    await onAlarm({ triggers: [{ alarm: 'arn:aws:cloudwatch:us-east-1:123456789012:alarm:all' }] });
    await rig.alarm('all', 'ALARM');
    expect([await rig.runs(), await triggers()]).toEqual([[], [expect.stringContaining('its actions are suppressed')]]);
    await rig.alarm('deploying', 'OK');
    await rig.sweep('1m');
    expect(await rig.phases()).toEqual(['Succeeded']);
  });

  test('whose actions are disabled starts nothing', async () => {
    await rig.alarm('off', 'ALARM', { ActionsEnabled: false });
    await onAlarm({ triggers: [{ alarm: 'off' }] });
    expect([await rig.runs(), await triggers()]).toEqual([[], [expect.stringContaining('its actions are disabled')]]);
  });

  test('under a mute rule starts nothing until the rule ends, and the rule of another alarm does not count', async () => {
    for (const name of ['errors', 'other']) rig.alarms.muted.add(name);
    await onAlarm();
    await rig.alarm('errors', 'ALARM');
    expect([await rig.runs(), await triggers()]).toEqual([[], [expect.stringContaining('a mute rule is active')]]);
    rig.alarms.muted.delete('errors');
    await rig.sweep('1m');
    expect(await rig.runs()).toHaveLength(1);
  });

  test('on a query of logs starts a run', async () => {
    await rig.alarm('logs', 'ALARM', { ScheduledQueryConfiguration: { QueryString: 'stats count(*)' } });
    await onAlarm({ triggers: [{ alarm: 'logs' }] });
    expect(await rig.runs()).toHaveLength(1);
  });

  test('that is over for five minutes has its run undone, and one without data is not over', async () => {
    await onAlarm({ onRecovery: 'Undo' });
    await rig.alarm('errors', 'ALARM');
    await rig.alarm('errors', 'INSUFFICIENT_DATA');
    await rig.sweep('20m');
    await rig.alarm('errors', 'OK');
    await rig.sweep('4m');
    expect(await replicas()).toBe(3);
    await rig.sweep('1m');
    expect([await rig.phases(), await replicas()]).toEqual([['Undone'], 1]);
    expect(await place.ready((await rig.runs())[0].metadata.name, 'RunbookRun')).toMatchObject({ status: 'True' });
  });

  test('that fires again after its run was undone is answered at once', async () => {
    await onAlarm({ onRecovery: 'Undo' });
    for (const value of ['ALARM', 'OK']) await rig.alarm('errors', value);
    await rig.sweep('6m');
    await rig.alarm('errors', 'ALARM');
    expect([await rig.phases(), await replicas()]).toEqual([['Undone', 'Succeeded'], 3]);
  });

  test.each([3, 5])(
    'that is over leaves in place what a second needs, which scales to %d, and both end as it began',
    async (count) => {
      await onAlarm({ onRecovery: 'Undo' });
      await rig.alarm('errors', 'ALARM');
      await rig.alarm('slow', 'ALARM');
      await rig.runbook('second', {
        triggers: [{ alarm: 'slow' }],
        steps: [{ scale: { ...web, replicas: count } }],
        onRecovery: 'Undo',
      });
      await rig.alarm('errors', 'OK');
      await rig.sweep('10m');
      const [first] = await rig.runs();
      expect([await replicas(), first.status.conditions[0].message]).toEqual([
        count,
        expect.stringContaining('The undo waits'),
      ]);
      await rig.alarm('slow', 'OK');
      for (const wait of ['6m', '3m']) await rig.sweep(wait);
      expect(await replicas()).toBe(1);
    },
  );

  test('is answered though the approval step of its last run never was', async () => {
    await onAlarm({ steps: [{ scale: { ...web, replicas: 3 } }, { approval: {} }] });
    for (const value of ['ALARM', 'OK']) await rig.alarm('errors', value);
    await place.patch('Deployment', 'web', { spec: { replicas: 1 } });
    await rig.sweep('2d');
    await rig.alarm('errors', 'ALARM');
    expect(await replicas()).toBe(3);
  });

  test('whose run found no target is answered once more when that is there', async () => {
    await onAlarm({ steps: [{ scale: { targetRef: { kind: 'Deployment', name: 'late' }, replicas: 3 } }] });
    await rig.alarm('errors', 'ALARM');
    await place.workload('late');
    for (const wait of ['1m', '2h']) await rig.sweep(wait);
    expect([await rig.phases(), await replicas('late')]).toEqual([['Failed', 'Succeeded'], 3]);
    expect(await triggers()).toEqual([`Alarm errors: ALARM; its run is ${(await rig.runs())[1].metadata.name}`]);
  });

  test('that is over while its run waits for approval cancels that run', async () => {
    await onAlarm({ guardrails: { approval: 'Required' } });
    await rig.alarm('errors', 'ALARM');
    expect([await rig.phases(), rig.notifications.length]).toEqual([['Waiting'], 1]);
    await rig.alarm('errors', 'OK');
    expect([await rig.phases(), (await rig.api('plans')).items, await replicas()]).toEqual([['Cancelled'], [], 1]);
  });

  test('starts a run that waits while its Runbook is paused, and that ignores windows', async () => {
    await onAlarm({ guardrails: { windows: [{ cron: '0 12 * * *', duration: '1h' }] } });
    await rig.command('pause', 'book');
    await rig.alarm('errors', 'ALARM');
    expect([(await rig.runs())[0].status.plan.state, await replicas()]).toEqual(['Paused', 1]);
    await rig.command('resume', 'book');
    expect(await replicas()).toBe(3);
  });

  test('starts no run after three have failed, until the Runbook is resumed', async () => {
    await onAlarm({ cooldown: '0s', steps: [{ verify: { checks: [{ alarm: 'errors' }], within: '1s' } }] });
    for (let episode = 0; episode < 4; episode++) {
      await rig.alarm('errors', 'OK');
      await rig.alarm('errors', 'ALARM');
      await rig.sweep('1m');
    }
    expect(await rig.phases()).toEqual(['Failed', 'Failed', 'Failed']);
    expect(await place.ready('book', 'Runbook')).toMatchObject({ reason: 'BreakerOpen' });
    await rig.command('resume', 'book');
    expect(await rig.runs()).toHaveLength(4);
  });

  test.each([
    ['typo', 'AlarmNotFound', 'There is no alarm typo'],
    ['arn:aws:cloudwatch:eu-west-1:123456789012:alarm:errors', 'AlarmNotFound', 'in this account and Region'],
    ['theirs', 'AlarmNotOwned', 'tag it outrigger.dev/owner='],
  ])('named %s shows in Ready when the Runbook is applied', async (alarm, reason, remedy) => {
    await rig.alarm('theirs', 'ALARM', { Tags: [{ Key: 'outrigger.dev/owner', Value: `${rig.cluster.alias}/other` }] });
    await onAlarm({ triggers: [{ alarm }] });
    expect(await place.ready('book', 'Runbook')).toMatchObject({ reason, message: expect.stringContaining(remedy) });
    expect(await rig.runs()).toEqual([]);
  });
});

test("an alarm is the namespace's by its name or by a grant too", async () => {
  await start({ grants: [{ namespaces: ['test-*'], alarms: ['{namespace}-*'] }] });
  const names = [`outrigger/${rig.owner}/errors`, `${place.namespace}-errors`];
  for (const name of names) await rig.alarm(name, 'OK', { Tags: [] });
  await onAlarm({ triggers: names.map((alarm) => ({ alarm })) });
  expect(await place.ready('book', 'Runbook')).toMatchObject({ status: 'True' });
});

describe("with the cluster's one place taken", () => {
  beforeEach(async () => {
    await start({ guardrails: { maxDisruptions: 1 } });
    await onAlarm();
  });

  test('by a routine run that only waits, a containment goes at once, and that wait is no longer for it', async () => {
    await rig.runbook('slow', { steps: [{ restart: web }, { wait: '5m' }] });
    const slow = await rig.run('slow');
    await eventually(async () => {
      rig.pass('2s');
      await rig.drain();
      expect((await rig.statusOf(slow)).plan.message).toContain('Wait 5m');
    });
    await rig.alarm('errors', 'ALARM');
    expect(await replicas()).toBe(3);
    await rig.sweep('5m');
    expect(await rig.phases()).toEqual(['Succeeded', 'Succeeded']);
  });

  test('by a containment that waits for days, the next goes after ten minutes', async () => {
    await rig.alarm('stuck', 'ALARM');
    await rig.runbook('slow', {
      triggers: [{ alarm: 'stuck' }],
      steps: [{ wait: '30d' }],
    });
    await rig.alarm('errors', 'ALARM');
    await rig.sweep('9m');
    expect(await rig.phases()).toEqual(['Running', 'Waiting']);
    await rig.sweep('1m');
    expect(await rig.phases()).toEqual(['Running', 'Succeeded']);
  });
});

test("fifty alarms at once stay within the cluster's cap, and the rest wait visibly", async () => {
  await start({ guardrails: { maxDisruptions: 20 } });
  const names = Array.from({ length: 50 }, (_, index) => `job-${index}`);
  await Promise.all(
    names.map(async (name) => {
      await place.create('CronJob', name, { spec: LEAP_DAY });
      await rig.setAlarm(name, 'OK');
      const steps = [{ suspendCronJob: { name } }, { wait: '50s' }];
      await place.create('Runbook', name, { spec: { triggers: [{ alarm: name }], steps } });
      await rig.invoke(rig.hint(name));
    }),
  );
  rig.queue.length = 0;
  for (const name of names) await rig.setAlarm(name, 'ALARM');
  await rig.drain(10);

  const waiting = (await rig.api('plans')).items.filter(({ state }) => state === 'CapReached');
  expect(waiting.map(({ message }) => message)).toEqual(
    Array(30).fill('The plan waits, because the cluster allows only 20 at a time.'),
  );
  for (let round = 0; (await rig.phases()).some((phase) => phase !== 'Succeeded'); round++) {
    const suspended = (await place.list('CronJob')).filter(({ spec }) => spec.suspend).length;
    const done = (await rig.phases()).filter((phase) => phase === 'Succeeded').length;
    expect(suspended - done).toBeLessThanOrEqual(20);
    expect(round).toBeLessThan(12);
    rig.pass('1m');
    await rig.drain(10);
  }
  expect(await rig.runs()).toHaveLength(50);
});

describe('an alert', () => {
  let alerts, server;
  const alert = (labels, state = 'active') => ({
    fingerprint: Object.values(labels).join(),
    startsAt: '2030-01-01T00:00:00Z',
    labels: { alertname: 'Busy', namespace: place.namespace, ...labels },
    status: { state },
  });
  const notified = async (...firing) => {
    alerts = firing;
    rig.send({ source: ALERTS });
    await rig.drain();
  };

  beforeEach(async () => {
    alerts = [];
    server = createServer(serving(({ url }) => jsonReply(alerts, url.pathname === '/api/v2/alerts' ? 200 : 404)));
    await start({ alertmanager: `http://127.0.0.1:${await listen(server)}` });
    await onAlarm({
      triggers: [{ alertmanager: { matchLabels: { alertname: 'Busy' } } }, { alarm: 'errors' }],
      parameters: [{ name: 'app', fromLabel: 'deployment', default: 'web' }],
      steps: [{ scale: { targetRef: { kind: 'Deployment', name: '$(app)' }, replicas: 3 } }],
    });
  });

  afterEach(() => void server.close().closeAllConnections());

  test('starts one run for each thing that it is about', async () => {
    await place.workload('api');
    const firing = [alert({ deployment: 'api', pod: 'a' }), alert({ deployment: 'api', pod: 'b' }), alert({})];
    for (let again = 0; again < 2; again++) await notified(...firing);
    await rig.sweep('2h');
    expect([await rig.phases(), await replicas(), await replicas('api')]).toEqual([['Succeeded', 'Succeeded'], 3, 3]);
  });

  test("starts nothing if it has resolved, is silenced, or is another namespace's", async () => {
    await notified();
    await notified(alert({}, 'suppressed'), alert({ namespace: 'other' }), alert({ alertname: 'Other' }));
    expect(await rig.runs()).toEqual([]);
  });

  test('whose notification is lost is found by the sweep', async () => {
    alerts = [alert({})];
    await rig.sweep('1m');
    expect(await replicas()).toBe(3);
  });

  test('with a label that is a path does not reach another object', async () => {
    await notified(alert({ deployment: '../../other/deployments/web' }));
    expect((await rig.runs())[0].status).toMatchObject({
      phase: 'Failed',
      failure: expect.stringContaining('which is not a name'),
    });
  });

  test('about something that has gone does not open the breaker for the next', async () => {
    const gone = ['a', 'b', 'c'].map((deployment) => alert({ deployment }));
    await notified(...gone);
    await notified(...gone, alert({}));
    expect([(await rig.phases()).sort(), await replicas()]).toEqual([['Failed', 'Failed', 'Failed', 'Succeeded'], 3]);
  });

  test('that cannot be confirmed shows in Ready, and the alarms still work', async () => {
    server.close().closeAllConnections();
    await rig.alarm('errors', 'ALARM');
    expect(await place.ready('book', 'Runbook')).toMatchObject({ reason: 'AlertmanagerUnreachable' });
    expect(await replicas()).toBe(3);
  });
});

describe('with no incident', () => {
  beforeEach(() => start());

  test('a schedule runs once for each slot in its zone, drops one that is long past, and old runs go', async () => {
    const steps = [{ notify: { message: 'Good morning' } }];
    await onAlarm({ triggers: [{ schedule: '0 7 * * *', timeZone: 'Europe/Berlin' }], steps, historyLimit: 1 });
    for (const wait of ['5h59m', '1m', '1m', '1d', '26h']) await rig.sweep(wait);
    expect(rig.notifications).toHaveLength(2);
    expect((await rig.runs()).map(({ spec }) => spec.cause.since)).toEqual(['2030-01-02T06:00:00Z']);
  });

  test('a request takes typed parameters, and waits for its window', async () => {
    await rig.runbook('book', {
      parameters: [{ name: 'count', type: 'integer', maximum: 5 }],
      steps: [{ scale: { ...web, replicas: '$(count)' } }],
      guardrails: { windows: [{ cron: '0 2 * * *', duration: '1h' }] },
    });
    for (const [parameters, message] of [
      [{}, 'The parameter count is required.'],
      [{ count: '6' }, 'The parameter count must be at most 5, and is "6".'],
      [{ cuont: '2' }, 'There is no parameter "cuont". It takes: count.'],
    ])
      await expect(rig.run('book', { parameters })).rejects.toMatchObject({ status: 400, message });

    const run = await rig.run('book', { parameters: { count: '4' } });
    expect((await rig.statusOf(run)).plan.state).toBe('OutsideWindow');
    await rig.sweep('2h');
    expect([await rig.phases(), await replicas()]).toEqual([['Succeeded'], 4]);
  });

  test('a dry run shows its pinned steps, changes nothing, and starts no cooldown', async () => {
    await onAlarm();
    const run = await rig.run('book', { dryRun: true });
    expect(await rig.statusOf(run)).toMatchObject({ phase: 'DryRun', steps: ['Scale Deployment web to 3'] });
    expect(await replicas()).toBe(1);
    await rig.alarm('errors', 'ALARM');
    expect(await replicas()).toBe(3);
  });

  test('a request waits for the open run, and the status says so', async () => {
    await onAlarm({ steps: [{ approval: {} }] });
    const open = await rig.run('book');
    await rig.run('book');
    expect([await rig.phases(), (await place.ready('book', 'Runbook')).message]).toEqual([
      ['Running'],
      expect.stringContaining(`The run that was asked for waits, since the run ${open} has not ended.`),
    ]);
  });

  test('a request is not obeyed by a Runbook that is recreated under the name', async () => {
    await onAlarm();
    await rig.api('run', { ...rig.address('book'), kind: undefined });
    await place.delete('Runbook', 'book');
    await onAlarm();
    expect(await rig.runs()).toEqual([]);
  });
});
