import { RECOVERED_ANNOTATION } from '../../../functions/containment/run/kind.js';
import { decideRunbook } from '../../../functions/containment/runbook/decide.js';
import { runbooks } from '../../../functions/containment/runbook/kind.js';
import { ago, deployment, inputOf, later, merged, msAgo, NOW, podUsing, tableOf, textAgo } from '../support.js';

const targetRef = { kind: 'Deployment', name: 'web' };
const alarm = (state, fields) => ({
  observed: {
    alarms: new Map([
      ['errors', { name: 'errors', arn: 'arn', state, since: textAgo('1h'), reason: 'Too many', ...fields }],
    ]),
  },
});
const BASE = merged(alarm('OK'), {
  spec: { triggers: [{ alarm: 'errors' }], steps: [{ scale: { targetRef, replicas: 3 } }] },
  observed: {
    runs: [],
    watched: [],
    procedure: { steps: [{ action: 'scale' }], idle: [], warnings: [], problems: [], limitations: [] },
  },
  state: { handled: [], scheduledThrough: msAgo('1m'), trials: {} },
});
const decide = (override) => decideRunbook(inputOf(runbooks, BASE, override));
const table = tableOf(decide);

const firing = (...layers) => merged(alarm('ALARM'), ...layers);
/** An earlier run for the alarm, which began and ended that long ago. */
const run = (age, ...layers) =>
  merged(
    {
      metadata: { namespace: 'shop', name: `web-${age}` },
      spec: { cause: { type: 'Alarm', trigger: 'Alarm errors' }, createdAt: textAgo(age) },
      status: { phase: 'Succeeded', targets: [] },
    },
    ...layers,
  );
const runs = (...all) => ({ observed: { runs: all } });
const phase = (name, status) => ({ status: { phase: name, ...status } });
const RECOVERED = { metadata: { annotations: { [RECOVERED_ANNOTATION]: textAgo('1m') } } };
const MANUAL = { spec: { cause: { type: 'Manual' } } };
const ITS_RUN = { metadata: { name: decide(firing()).run[0].args.name }, spec: { cause: { since: textAgo('1h') } } };
const HANDLED = { state: { handled: decide(firing(runs(run('50m', ITS_RUN)))).state.handled } };
const request = (fields) => ({
  requests: { run: { id: 'asked', by: 'ann', at: textAgo('1m'), parameters: {}, ...fields } },
});
const STARTS = { actions: ['startRun'] };
const held = (why, requeueAt) => ({ actions: [], status: { triggers: [why] }, ...(requeueAt && { requeueAt }) });

table('an alarm', [
  ['it starts nothing while it is OK', {}, { ready: 'Ready: Armed', actions: [], requeueAt: later('1h') }],
  [
    'it starts a run with the steps of the Runbook',
    firing(),
    {
      run: [{ action: 'startRun', spec: { cause: { type: 'Alarm', since: textAgo('1h') }, steps: BASE.spec.steps } }],
    },
  ],
  ['it starts one run while it goes on firing', firing(runs(run('50m', ITS_RUN))), held(/its run is web-/)],
  ['it starts no second run when the first is deleted', firing(HANDLED), { actions: [] }],
  [
    'its episode is remembered while it cannot be read',
    { ...HANDLED, observed: { alarms: new Map() } },
    { ready: 'Reconciling: AlarmNotFound', state: HANDLED.state, requeueAt: later('2m') },
  ],
  [
    'it starts nothing while its actions are disabled',
    alarm('ALARM', { muted: 'its actions are disabled' }),
    held(/its actions are disabled/),
  ],
  [
    'it starts nothing while it is silenced',
    firing({ spec: { triggers: [{ alarm: 'errors', silencedUntil: '2030-01-01T12:00:01Z' }] } }),
    held(/it is silenced until/, later('1s')),
  ],
  [
    'it starts a run when the silence ends',
    firing({ spec: { triggers: [{ alarm: 'errors', silencedUntil: '2030-01-01T12:00:00Z' }] } }),
    STARTS,
  ],
  [
    'it is answered again once an unbound run can bind',
    firing(HANDLED, runs(run('1m', ITS_RUN, phase('Failed', { targets: undefined })))),
    STARTS,
  ],
]);

const failures = (...ages) => runs(...ages.map((age) => run(age, phase('Failed', { failure: 'It broke.' }))));
const routine = (...ages) => runs(...ages.map((age) => run(age, MANUAL)));
table('admission', [
  ['the cooldown lasts 30 minutes', firing(runs(run('29m'))), held(/cooldown lasts/, later('1m'))],
  ['a run starts at the end of the cooldown', firing(runs(run('30m'))), STARTS],
  [
    'the cooldown counts from the end of the run',
    firing(runs(run('2h', { status: { finishedAt: textAgo('10m') } }))),
    held(/cooldown/, later('20m')),
  ],
  ['a cancelled run starts no cooldown', firing(runs(run('1m', phase('Cancelled')))), STARTS],
  [
    'a run that was undone after a recovery starts no cooldown',
    firing(runs(run('1m', RECOVERED, phase('Undone')))),
    STARTS,
  ],
  [
    'an idle step that now has work ends the cooldown',
    firing(runs(run('1m', { status: { idleSteps: ['It has 3 replicas.'] } }))),
    STARTS,
  ],
  ['an alarm waits for its open run', firing(runs(run('2h', phase('Running')))), held(/web-2h has not ended/)],
  [
    'an alarm does not wait for an unanswered approval step',
    firing(runs(run('2h', phase('Running', { plan: { state: 'AwaitingApproval' } })))),
    STARTS,
  ],
  ['an alarm does not wait for a routine run', firing(runs(run('1m', MANUAL, phase('Running')))), STARTS],
  ['two failures leave the breaker closed', firing(failures('1h', '2h')), STARTS],
  [
    'three failures open the breaker for six hours',
    firing(failures('5h59m', '7h', '8h')),
    { ready: 'Stalled: BreakerOpen', actions: [], requeueAt: later('1m') },
  ],
  ['the breaker closes after six hours', firing(failures('6h', '7h', '8h')), STARTS],
  [
    'outrigger resume closes the breaker',
    firing(failures('1h', '2h', '3h'), { requests: { reset: { at: textAgo('1m') } } }),
    STARTS,
  ],
  ['a request passes the breaker', merged(failures('1h', '2h', '3h'), request()), STARTS],
  ['a sixth run in an hour starts', firing(routine('1m', '2m', '3m', '4m', '5m')), STARTS],
  [
    'a seventh run in an hour waits',
    firing(routine('1m', '2m', '3m', '4m', '5m', '50m')),
    held(/limit of 6 an hour/, later('10m')),
  ],
  [
    "the cluster's lower rate counts",
    firing(routine('1m'), { spec: { guardrails: { maxPerHour: 9 } }, observed: { minimum: { maxPerHour: 1 } } }),
    held(/limit of 1 an hour/),
  ],
]);

const alert = (labels, state = 'active') => ({
  fingerprint: JSON.stringify(labels),
  startsAt: textAgo('1m'),
  labels: { alertname: 'Busy', namespace: 'shop', ...labels },
  status: { state },
});
const onAlerts = (alerts, matchLabels = { alertname: 'Busy' }) => ({
  spec: {
    triggers: [{ alertmanager: { matchLabels } }],
    parameters: [{ name: 'app', fromLabel: 'app', values: ['web', 'api'] }],
  },
  observed: { alerts },
});
const firingAlert = (labels, state) => onAlerts({ firing: [alert({ app: 'api', ...labels }, state)] });
const about = (app) => runs(run('1m', { spec: { parameters: { app } } }));
table('an alert', [
  [
    'its labels fill the parameters',
    firingAlert(),
    { run: [{ spec: { cause: { type: 'Alert' }, parameters: { app: 'api' } } }] },
  ],
  ['a silenced alert starts nothing', firingAlert({}, 'suppressed'), held(/silenced or inhibited/)],
  ["another namespace's alert starts nothing", firingAlert({ namespace: 'other' }), held(/quiet/)],
  ['an alert with other labels starts nothing', firingAlert({ alertname: 'Other' }), held(/quiet/)],
  [
    'an invalid label starts nothing, with a warning',
    firingAlert({ app: 'db' }),
    { ready: 'Reconciling: IncidentUnresolved', actions: [], requeueAt: later('15m') },
  ],
  ['the cooldown holds an alert about the same thing', merged(firingAlert(), about('api')), held(/cooldown/)],
  ['the cooldown does not hold one about another thing', merged(firingAlert(), about('web')), STARTS],
  [
    'a trigger for another namespace is refused',
    onAlerts({ firing: [] }, { namespace: 'other' }),
    { ready: 'Stalled: NotAllowed' },
  ],
  ['a missing Alertmanager is reported', onAlerts(undefined), { ready: 'Stalled: NoAlertmanager' }],
  [
    'an unreachable Alertmanager is reported',
    onAlerts({ error: 'It timed out' }),
    { ready: 'Reconciling: AlertmanagerUnreachable' },
  ],
]);

const atNoon = (now, ...layers) =>
  merged({ spec: { triggers: [{ schedule: '0 13 * * *', timeZone: 'Europe/Berlin' }] }, now }, ...layers);
const BUSY = runs(run('2h', MANUAL, phase('Running')));
table('schedules and requests', [
  ['a schedule waits for its slot', atNoon(ago('1s')), { actions: [], requeueAt: NOW }],
  ['a slot starts a run', atNoon(NOW), { run: [{ spec: { cause: { type: 'Schedule', since: textAgo('0s') } } }] }],
  ['a new Runbook does not run an earlier slot', atNoon(later('1m'), { state: undefined }), { actions: [] }],
  [
    'a slot stays open while another run is',
    atNoon(NOW, BUSY),
    { actions: [], state: { scheduledThrough: msAgo('1m') } },
  ],
  ['a slot can start within an hour', atNoon(later('59m59s')), STARTS],
  ['a slot is dropped after an hour', atNoon(later('1h')), { actions: [] }],
  ['a request starts a run', request(), { run: [{ spec: { cause: { type: 'Manual', trigger: 'ann' } } }] }],
  [
    'a request waits for the open run, and says so',
    merged(request(), BUSY),
    { actions: [], message: /The run that was asked for waits, since the run web-2h has not ended\./ },
  ],
  [
    'a dry run does not wait',
    merged(request({ dryRun: true }), BUSY),
    { run: [{ spec: { guardrails: { dryRun: true } } }] },
  ],
  ['a request is dropped after an hour', request({ at: textAgo('1h1s') }), { actions: [] }],
  [
    'a request is met once',
    merged(request(), { state: { handled: ['asked'] } }),
    { actions: [], status: { lastRequest: 'asked' } },
  ],
  [
    'an alarm goes before a request',
    firing(request({ at: textAgo('1h') })),
    { run: [{ spec: { cause: { type: 'Alarm' } } }] },
  ],
]);

const keepingOne = (...all) => ({ spec: { historyLimit: 1 }, ...runs(run('1m', MANUAL), ...all) });
table('earlier runs', [
  [
    'a run is told that its alarm is over',
    runs(run('1m')),
    {
      run: [
        {
          action: 'markRecovery',
          changes: { metadata: { annotations: { 'outrigger.dev/recovered-at': textAgo('0s') } } },
        },
      ],
    },
  ],
  ['an alarm without data is not over', merged(alarm('INSUFFICIENT_DATA'), runs(run('1m'))), { actions: [] }],
  [
    'an open run is told of a relapse',
    firing(runs(run('1m', RECOVERED, phase('Running')))),
    {
      run: [{ action: 'markRecovery', changes: { metadata: { annotations: { 'outrigger.dev/recovered-at': null } } } }],
    },
  ],
  [
    "an edit of a parameter's default is no recovery",
    firing(
      HANDLED,
      { spec: { parameters: [{ name: 'count', default: 8 }] } },
      runs(run('1m', ITS_RUN, { spec: { parameters: { count: '5' } } })),
    ),
    { actions: [] },
  ],
  [
    'a run beyond historyLimit is pruned',
    keepingOne(run('1h', MANUAL)),
    { run: [{ action: 'pruneRun', target: 'RunbookRun/shop/web-1h' }] },
  ],
  ['a run that counts for the hourly limit stays', keepingOne(run('59m', MANUAL)), { actions: [] }],
  [
    'a failure that counts for the breaker stays',
    keepingOne(run('2h', MANUAL, phase('Failed', { failure: 'It broke.' }))),
    { actions: [] },
  ],
  ['an open run stays', keepingOne(run('2h', MANUAL, phase('Running'))), { actions: [] }],
]);

const problems = (...reasons) => ({
  observed: { procedure: { problems: reasons.map((reason) => ({ reason, message: 'It cannot be bound.' })) } },
});
const invalid = (message) => ({ ready: 'Stalled: InvalidSpec', message });
table('steps and parameters', [
  [
    'an undeclared parameter',
    { spec: { steps: [{ scale: { targetRef, replicas: '$(count)' } }] } },
    invalid(/\$\(count\)/),
  ],
  [
    'parameters that differ only in case',
    { spec: { parameters: [{ name: 'aB' }, { name: 'ab' }] } },
    invalid(/only in case/),
  ],
  [
    'a default that breaks its own rule',
    { spec: { parameters: [{ name: 'count', type: 'integer', maximum: 5, default: 6 }] } },
    invalid(/at most 5/),
  ],
  [
    'a parameter that an alarm cannot give',
    { spec: { parameters: [{ name: 'count' }] } },
    invalid(/cannot give the parameter count/),
  ],
  ['a missing target may still come', problems('TargetNotFound'), { ready: 'Reconciling: TargetNotFound' }],
  [
    'a refusal goes before a missing revision',
    problems('NoHealthyRevision', 'NotAllowed'),
    { ready: 'Stalled: NotAllowed' },
  ],
  [
    'undoing a rollback on recovery is warned of',
    { spec: { onRecovery: 'Undo', steps: [{ rollback: { targetRef } }] } },
    { ready: 'Ready: ArmedWithWarnings', status: { warnings: [/the bad revision again/] } },
  ],
]);

const watching = (age, healthy, workload) => ({
  observed: { watched: [{ workload: deployment('web', workload), config: [], pods: [podUsing('app', age)], healthy }] },
});
const unrecorded = (...layers) => merged(problems('NoHealthyRevision'), ...layers);
const OLDER = { template: 'older', configMaps: {}, recordedAt: textAgo('9d') };
const SUSPECT = merged(watching('1h', OLDER), { state: decide(firing(watching('1h', OLDER))).state });
const suspectFor = (duration) => merged(SUSPECT, { state: decide(SUSPECT).state, now: later(duration) });
table('healthy revisions', [
  [
    'a revision must run for ten minutes',
    unrecorded(watching('9m')),
    { ready: 'Reconciling: NoHealthyRevision', message: /must run well until/, actions: [], requeueAt: later('1m') },
  ],
  [
    'it is recorded after that',
    watching('10m'),
    { run: [{ action: 'recordRevision', target: 'Deployment/shop/web' }] },
  ],
  [
    'it is not recorded while a trigger fires',
    unrecorded(watching('1h'), firing(HANDLED)),
    { message: /Alarm errors is firing/, actions: [] },
  ],
  [
    'it is not recorded while an alarm has no data',
    unrecorded(watching('1h'), alarm('INSUFFICIENT_DATA')),
    { message: /has no data/, actions: [] },
  ],
  [
    'it is not recorded before it has rolled out',
    unrecorded(watching('1h', undefined, { status: { availableReplicas: 1 } })),
    { message: /has not rolled out/, actions: [] },
  ],
  ['a revision under which a trigger fired must run for a day', suspectFor('23h59m'), { actions: [] }],
  ['it is recorded after that day', suspectFor('1d'), { actions: ['recordRevision'] }],
]);
