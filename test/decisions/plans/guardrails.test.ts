import { holdOn } from '../../../shared/engine/plans/guardrails.js';
import { emptyMemory, recordEnding } from '../../../shared/engine/plans/run.js';
import { nextOpen } from '../../../shared/schedule/windows.js';
import { ago, expectFields, later, merged, msAgo, NOW, textAgo } from '../support.js';

const berlin = { cron: '0 2 * * 1-5', duration: '2h', timeZone: 'Europe/Berlin' };

test.each([
  ['at its opening', [berlin], '2030-01-01T01:00:00Z', 'now'],
  ['in its last second', [berlin], '2030-01-01T02:59:59Z', 'now'],
  ['at its end', [berlin], '2030-01-01T03:00:00Z', '2030-01-02T01:00:00Z'],
  ['on a Saturday', [berlin], '2030-01-05T01:30:00Z', '2030-01-07T01:00:00Z'],
  ['in summer', [berlin], '2030-07-01T00:30:00Z', 'now'],
  ['past midnight', [{ cron: '0 23 * * 5', duration: '3h' }], '2030-01-05T01:00:00Z', 'now'],
  ['with Sunday as 7', [{ cron: '0 0 * * 7', duration: '1h' }], '2030-01-01T00:00:00Z', '2030-01-06T00:00:00Z'],
  [
    'with day or weekday, as cron has it',
    [{ cron: '0 0 15 * 5', duration: '1h' }],
    '2030-01-01T00:00:00Z',
    '2030-01-04T00:00:00Z',
  ],
  [
    'with the earlier of two',
    [berlin, { cron: '0 12 * * *', duration: '1h' }],
    '2030-01-01T05:00:00Z',
    '2030-01-01T12:00:00Z',
  ],
])('a window %s', (_, windows, time, opens) =>
  expect(nextOpen(windows, new Date(time))).toEqual(new Date(opens === 'now' ? time : opens)),
);

test.each([
  [{ cron: '0 2 * * *', duration: '4h' }, 'opens at 2030-01-02T04:00:00Z'],
  [{ cron: '0 12 * * *', duration: '1h' }, "do not meet the cluster's"],
])("with the window %j and the cluster's, both must be open", (own, message) => {
  const run = { id: 'x', phase: 'Proposed', position: 0, plan: { intent: 'x', urgency: 'normal', steps: [] } };
  const minimum = { windows: [{ cron: '0 4 * * 3', duration: '4h' }] };
  const hold = holdOn({
    run,
    memory: emptyMemory(),
    guardrails: { windows: [own] },
    minimum,
    commands: {},
    now: new Date('2030-01-01T03:00:00Z'),
  });
  expect(hold.message).toContain(message);
});

const BASE = {
  run: {
    id: 'plan',
    phase: 'Proposed',
    position: 0,
    plan: { urgency: 'normal', steps: [{ stage: 'first' }, { approval: true }] },
    undo: [],
  },
  memory: emptyMemory(),
  guardrails: {},
  minimum: {},
  commands: {},
  now: NOW,
};

/** The memory after plans have ended in that order, the last of them `age` ago. */
function afterEndings(age, ...outcomes) {
  const memory = emptyMemory();
  for (const outcome of outcomes) recordEnding(memory, BASE.run, outcome, 'It broke.', ago(age));
  return { memory };
}
const failures = (count, age) => afterEndings(age, ...Array(count).fill('Failed'));
const pause = (scope, until) => ({
  commands: { [scope]: { pause: { by: 'ann', all: false, until: until?.toISOString() } } },
});
const verdict = (fields) => ({
  commands: {
    own: { verdict: { plan: 'plan', approved: true, by: 'ann', until: later('1s').toISOString(), ...fields } },
  },
});
const starts = (count, age) => ({ memory: { starts: Array(count).fill(msAgo(age)) } });
const SUSPENDED = { blocked: { reason: 'Suspended' } };
const DRY_RUN = { guardrails: { dryRun: true } };
const APPROVAL = { guardrails: { approval: 'Required' } };
const AT_NIGHT = { guardrails: { windows: [{ cron: '0 0 * * *', duration: '1h' }] } };
const AT_APPROVAL_STEP = { run: { phase: 'Running', position: 1 } };
const UNDOING = { run: { phase: 'Undoing' } };
const FREE = undefined;

test.each([
  ['nothing holds a plan by default', [], FREE],
  [
    'a pause of the cluster holds it until its end',
    [pause('cluster', later('1s'))],
    { reason: 'Paused', until: later('1s') },
  ],
  ['a pause that has ended does not', [pause('own', NOW)], FREE],
  ["a parent's pause holds it", [pause('parent')], { reason: 'Paused', until: undefined }],
  [
    "a resource cannot turn off the cluster's dry run",
    [{ minimum: { dryRun: true }, guardrails: { dryRun: false } }],
    { reason: 'DryRun' },
  ],
  ['one failure holds it for five minutes', [failures(1, '4m')], { reason: 'PlanFailed', until: later('1m') }],
  ['it is free after that', [failures(1, '5m')], FREE],
  ['two failures hold it for ten minutes', [failures(2, '5m')], { reason: 'PlanFailed', until: later('5m') }],
  ['three failures open the breaker for six hours', [failures(3, '5h')], { reason: 'BreakerOpen', until: later('1h') }],
  ['the breaker closes after that', [failures(3, '6h')], FREE],
  ['a success starts the count again', [afterEndings('5m', 'Failed', 'Failed', 'Succeeded', 'Failed')], FREE],
  ['a required approval holds it', [APPROVAL], { reason: 'AwaitingApproval', message: /outrigger approve plan$/ }],
  [
    "a resource cannot waive the cluster's approval",
    [{ minimum: { approval: 'Required' }, guardrails: { approval: 'None' } }],
    { reason: 'AwaitingApproval' },
  ],
  [
    'taking the approval out does not release a waiting plan',
    [{ memory: { approvalOwed: true } }],
    { reason: 'AwaitingApproval' },
  ],
  ['an approval releases it', [APPROVAL, verdict()], FREE],
  ["another plan's approval does not", [APPROVAL, verdict({ plan: 'other' })], { reason: 'AwaitingApproval' }],
  [
    'an expired approval does not',
    [APPROVAL, verdict({ until: textAgo('0s') })],
    { reason: 'AwaitingApproval', message: /expired/ },
  ],
  ['a rejection holds it', [verdict({ approved: false })], { reason: 'Rejected' }],
  [
    'an approval step needs an approval of its own',
    [AT_APPROVAL_STEP, verdict()],
    { message: /outrigger approve plan-2$/ },
  ],
  ['that approval releases the step', [AT_APPROVAL_STEP, verdict({ step: 1 })], FREE],
  ['a closed window holds it', [AT_NIGHT], { reason: 'OutsideWindow', until: later('12h') }],
  ['a containment ignores windows', [AT_NIGHT, { run: { plan: { urgency: 'containment' } } }], FREE],
  [
    'a window that never opens is named',
    [{ guardrails: { windows: [{ cron: '0 0 30 2 *', duration: '1h' }] } }],
    { message: /"0 0 30 2 \*" never opens/ },
  ],
  ['a sixth plan in an hour starts', [starts(5, '1m')], FREE],
  ['a seventh waits', [starts(6, '59m')], { reason: 'RateLimited', until: later('1m') }],
  ['starts count for one hour', [starts(6, '1h')], FREE],
  [
    "the cluster's lower rate counts",
    [starts(2, '1m'), { minimum: { maxPerHour: 2 }, guardrails: { maxPerHour: 9 } }],
    { reason: 'RateLimited' },
  ],
  ['the rate does not hold a plan that has begun', [starts(6, '1m'), { run: { phase: 'Running' } }], FREE],
  ['an undo passes the later guardrails', [UNDOING, failures(3, '1m'), DRY_RUN, APPROVAL, AT_NIGHT], FREE],
  ['an undo stops for a pause', [UNDOING, pause('own')], { reason: 'Paused' }],
  ['a stage that was let in outlasts its window', [AT_NIGHT, { run: { phase: 'Running', stage: 'first' } }], FREE],
])('%s', (_, layers, hold) => expectFields(holdOn(merged(BASE, ...layers)), hold));

test('the guardrails are asked in the documented order', () => {
  const layers = [
    SUSPENDED,
    pause('own'),
    DRY_RUN,
    { memory: { breaker: { until: +later('1h') } } },
    { memory: { retryAt: +later('1h') } },
    APPROVAL,
    AT_NIGHT,
    starts(6, '1m'),
  ];
  expect(layers.map((_, index) => holdOn(merged(BASE, ...layers.slice(index))).reason)).toEqual([
    'Suspended',
    'Paused',
    'DryRun',
    'BreakerOpen',
    'PlanFailed',
    'AwaitingApproval',
    'OutsideWindow',
    'RateLimited',
  ]);
});
