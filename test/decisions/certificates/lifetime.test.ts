import fc from 'fast-check';
import { renewalTime, validityFrom } from '../../../functions/certificates/lifetime.js';
import { DAY, HOUR, MINUTE } from '../../../shared/time/duration.js';

const ageAtRenewal = (life, policy) =>
  renewalTime({ notBefore: new Date(0), notAfter: new Date(life) }, policy).getTime();

test.each([
  [90 * DAY, {}, 60 * DAY],
  [90 * DAY, { renewBefore: '360h' }, 75 * DAY],
  [90 * DAY, { renewBeforePercentage: 10 }, 81 * DAY],
  [90 * DAY, { renewBefore: '89d' }, DAY],
  [90 * DAY, { renewBefore: '2159h59m' }, 0.9 * DAY],
  [HOUR, { renewBeforePercentage: 99 }, 10 * MINUTE],
  [3 * DAY, { renewBefore: '30d' }, 2 * DAY],
])('a life of %d ms with %j is renewed at the age %d', (life, policy, age) =>
  expect(ageAtRenewal(life, policy)).toBe(age),
);

test('renewal is never in the first ten minutes, and always before expiry', () => {
  fc.assert(
    fc.property(fc.integer({ min: 3600, max: 1e8 }), fc.integer({ min: -600, max: 1e8 }), (life, short) => {
      const age = ageAtRenewal(life * 1000, { renewBefore: `${Math.max(300, life - short)}s` });
      return age >= 10 * MINUTE && age < life * 1000;
    }),
  );
});

test('a certificate never ends after its CA', () => {
  const time = fc.integer({ min: 0, max: 4e9 }).map((seconds) => new Date(seconds * 1000));
  fc.assert(
    fc.property(
      time,
      time,
      fc.integer({ min: 1, max: 99_999 }),
      (now, caEnd, days) => validityFrom(now, `${days}d`, caEnd).notAfter <= caEnd,
    ),
  );
});
