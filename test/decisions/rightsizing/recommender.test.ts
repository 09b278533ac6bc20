import fc from 'fast-check';
import { recommend, withSamples } from '../../../functions/rightsizing/definition.js';
import { historySchema, SLOT } from '../../../functions/rightsizing/recommender/history.js';
import { fitToBounds } from '../../../functions/rightsizing/workload/bounds.js';
import { amountOf, MIB, parseQuantity, quantityOf } from '../../../shared/kube/quantity.js';
import { DAY, HOUR } from '../../../shared/time/duration.js';

const MONDAY = Date.UTC(2030, 0, 7);
const seeded = { seed: 7, numRuns: 200 };

/** `usageAt` takes the day and the hour, and gives thousandths of a core and MiB. */
const samplesOf = (days, usageAt) =>
  Array.from({ length: (days * DAY) / SLOT }, (_, slot) => {
    const [cpu, memory] = usageAt(Math.floor((slot * SLOT) / DAY), ((slot * SLOT) % DAY) / HOUR);
    return { at: MONDAY + slot * SLOT, cpu, memory: memory * MIB };
  });
const adviceOn = (samples) => recommend(withSamples({}, samples));
const requestsOf = (samples) =>
  ((advice) => advice && [advice.cpu.request, advice.memory.request / MIB])(adviceOn(samples));

const wavy = samplesOf(9, (day, hour) => [200 + 10 * hour + day, 300 + hour]);

test.each([
  ['a steady load', 8, () => [1000, 500], [1120, 550]],
  ['an idle one', 8, () => [0, 1], [10, 32]],
  ['a memory of zero, which is no data', 8, () => [100, 0], undefined],
  ['two hours of CPU each Monday', 14, (day, hour) => [day % 7 === 0 && hour < 2 ? 4000 : 100, 100], [4000, 110]],
  ['a quiet weekend after a busy week', 7, (day) => (day < 5 ? [1000, 500] : [100, 100]), [1120, 550]],
  ['a peak once a week', 13, (day, hour) => (day % 7 === 0 && hour < 4 ? [2000, 900] : [100, 100]), [2000, 972]],
  ['a peak that did not come back', 13, (day, hour) => (day === 0 && hour < 4 ? [2000, 900] : [100, 100]), [112, 972]],
  [
    'office hours, on Sunday night',
    7,
    (day, hour) => [day < 5 && hour > 9 && hour < 17 ? 1000 : 100, 100],
    [1000, 110],
  ],
  ['two hours of CPU each night', 4, (_, hour) => [hour < 2 ? 1000 : 100, 100], [1120, 110]],
  ['a tall burst yesterday', 8, (day, hour) => [day === 7 && hour < 2 ? 3000 : 100, 100], [112, 110]],
  ['a low one, which is cheap to cover', 8, (day, hour) => [day === 7 && hour < 6 ? 130 : 100, 100], [146, 110]],
  ['a load that rose two hours ago', 8, (day, hour) => [day === 7 && hour >= 22 ? 900 : 100, 100], [1008, 110]],
  [
    'that peak, after it has stayed away twice',
    16,
    (day, hour) => (day === 0 && hour < 4 ? [2000, 900] : [100, 100]),
    [112, 110],
  ],
  ['a spike of memory each day', 8, (_, hour) => [100, hour === 3 ? 600 : 400], [112, 795]],
  ['a burst of CPU for minutes', 8, (_, hour) => [hour === 3 ? 5000 : 100, 100], [112, 110]],
  ['a load that rose yesterday', 8, (day) => (day === 7 ? [900, 700] : [100, 100]), [1008, 756]],
  ['less than a day', 23 / 24, () => [100, 100], undefined],
])('%s', (_, days, usageAt, expected) => expect(requestsOf(samplesOf(days, usageAt))).toEqual(expected));

test.each([
  [1, 'Low'],
  [3, 'Medium'],
  [7, 'High'],
])('%d days give %s confidence', (days, confidence) =>
  expect(adviceOn(samplesOf(days, () => [1, 1])).confidence).toBe(confidence),
);

test('a week that is mostly gaps gives no high confidence', () => {
  expect(adviceOn(samplesOf(8, (day) => (day % 7 === 0 ? [1, 1] : [NaN, NaN]))).confidence).toBe('Medium');
});

test('doubled, shuffled and unusable samples change nothing', () => {
  const junk = wavy.map(({ at }, i) => ({ at, cpu: [NaN, Infinity, -5][i % 3], memory: [-1, NaN, undefined][i % 3] }));
  expect(adviceOn([...junk, ...wavy.toReversed(), ...wavy])).toEqual(adviceOn(wavy));
});

test('days that were stored without a profile give nearly the same advice, and can be added to', () => {
  const earlier = JSON.parse(
    JSON.stringify(withSamples({}, wavy.slice(0, -100)), (key, value) => (key === 'profile' ? undefined : value)),
  );
  for (const history of [earlier, withSamples(earlier, wavy)])
    expect(recommend(historySchema.parse(history)).cpu.request / adviceOn(wavy).cpu.request).toBeCloseTo(1, 1);
});

test('a gap is not taken for idleness', () => {
  const steady = samplesOf(9, (day, hour) =>
    day === 4 || (day === 8 && hour > 1 && hour < 23) ? [NaN, NaN] : [1000, 500],
  );
  expect(requestsOf(steady)).toEqual([1120, 550]);
});

const nightly = (_, hour) => (hour >= 3 && hour < 5 ? 1000 : 100);
const mondays = (day, hour) => (day % 7 === 0 && hour >= 8 && hour < 18 ? 4000 : 100);

test.each([
  ["the last day's busy hours", nightly, (day, hour) => day === 13 && nightly(day, hour) > 100, 1120],
  ["the busy day's quiet hours", mondays, (day, hour) => day % 7 === 0 && mondays(day, hour) === 100, 4000],
])('the advice is the same without %s', (_, cpuAt, isMissing, cpu) => {
  const whole = samplesOf(14, (...time) => [cpuAt(...time), 100]);
  const gappy = samplesOf(14, (...time) => (isMissing(...time) ? [NaN, NaN] : [cpuAt(...time), 100]));
  const stray = [...whole, { at: Date.UTC(2072, 0, 1), cpu: 100, memory: 100 * MIB }];
  expect([whole, gappy, stray].map(requestsOf)).toEqual(Array(3).fill([cpu, 110]));
});

test('a history that is fed in pieces, and stored between them, is the same as one fed at once', () => {
  const cuts = fc.array(fc.nat(wavy.length), { maxLength: 6 });
  const whole = withSamples({}, wavy);
  fc.assert(
    fc.property(cuts, (ends) => {
      const pieces = [...ends.sort((a, b) => a - b), wavy.length].map((end, i, all) =>
        wavy.slice(Math.max(0, (all[i - 1] ?? 0) - 3), end),
      );
      expect(pieces.reduce((history, piece) => JSON.parse(JSON.stringify(withSamples(history, piece))), {})).toEqual(
        whole,
      );
    }),
    { ...seeded, numRuns: 30 },
  );
});

test('a limit is never set below the peak or the request, and one that equals its request stays equal', () => {
  const amount = fc.integer({ min: 1, max: 5000 });
  const maybe = fc.option(amount, { nil: undefined });
  const cases = fc.record({
    resource: fc.constantFrom('cpu', 'memory'),
    request: amount,
    peak: amount,
    before: amount,

    above: fc.oneof(fc.constant(0), amount),
    minAllowed: maybe,
    maxAllowed: maybe,
    max: maybe,
    trigger: fc.nat(5000),
    keepsLimit: fc.boolean(),
    ratio: fc.constantFrom(1, 2, Infinity),
  });
  fc.assert(
    fc.property(cases, ({ resource, keepsLimit, ratio, ...given }) => {
      const unit = resource === 'memory' ? MIB : 1;
      const {
        request,
        peak,
        before,
        above,
        minAllowed,
        maxAllowed,
        max = Infinity,
        trigger,
      } = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, value && value * unit]));
      const present = { request: before, limit: before + above };
      const bounds = {
        resource,
        present,
        minAllowed,
        maxAllowed,
        keepsLimit,
        trigger,
        range: { min: 0, max, ratio },
        safe: { request: 0, limit: 0 },
      };
      const fitted = fitToBounds({ request, peak, why: '' }, bounds);
      const staysEqual = above === 0 && !keepsLimit;
      // Only maxAllowed keeps such a limit from rising to the peak.
      const needed = staysEqual && maxAllowed < peak ? Math.min(peak, before) : peak;
      expect(fitted.limit).toBeGreaterThanOrEqual(Math.max(fitted.request, keepsLimit ? present.limit : needed));
      if (staysEqual) expect(fitted.limit).toBe(fitted.request);
    }),
    { ...seeded, numRuns: 2000 },
  );
});

test.each([
  ['keeps its ratio', { request: 1000, limit: 4000 }, 200, 150, { request: 200, limit: 800 }],
  ['keeps room above the peak', { request: 1000, limit: 2000 }, 200, 700, { request: 200, limit: 1400 }],
  ['stays equal to its request', { request: 1000, limit: 1000 }, 200, 250, { request: 500, limit: 500 }],
  ['does not grow a hundredfold', { request: 10, limit: 1000 }, 900, 950, { request: 900, limit: 1800 }],
  ['is not added', { request: 1000 }, 200, 150, { request: 200, limit: undefined }],
])('a limit %s', (_, present, request, peak, expected) => {
  const bounds = {
    resource: 'cpu',
    present,
    trigger: 0,
    range: { min: 0, max: Infinity, ratio: Infinity },
    safe: { request: 0, limit: 0 },
  };
  expect(fitToBounds({ request, peak, why: '' }, bounds)).toMatchObject(expected);
});

test.each([
  ['250m', 0.25],
  ['1.5Gi', 1.5 * 2 ** 30],
  ['129e6', 129e6],
  ['1E', 1e18],
  ['500k', 5e5],
  ['1500000n', 0.0015],
  ['.5', 0.5],
  ['1K', NaN],
  ['', NaN],
  ['-1', NaN],
])('the quantity "%s" is %d', (text, value) => expect(parseQuantity(text)).toBe(value));

test('an amount comes back from its quantity', () => {
  const amounts = fc.oneof(
    fc.nat(2 ** 31),
    fc.nat(2 ** 18).map((count) => count * MIB),
  );
  fc.assert(
    fc.property(
      fc.constantFrom('cpu', 'memory'),
      amounts,
      (resource, amount) => amountOf(resource, quantityOf(resource, amount)) === amount,
    ),
    seeded,
  );
});
