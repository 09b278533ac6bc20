import { holdOn } from '../../../shared/engine/plans/guardrails.js';
import { emptyMemory } from '../../../shared/engine/plans/run.js';
import { nextOpen } from '../../../shared/schedule/windows.js';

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
  const floor = { windows: [{ cron: '0 4 * * 3', duration: '4h' }] };
  const hold = holdOn({
    run,
    memory: emptyMemory(),
    guardrails: { windows: [own] },
    floor,
    commands: {},
    now: new Date('2030-01-01T03:00:00Z'),
  });
  expect(hold.message).toContain(message);
});
