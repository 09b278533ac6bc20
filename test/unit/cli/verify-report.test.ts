import { textOf } from '../../../cli/verify/report.js';

test('the report names no secret, account, key or address', () => {
  const message =
    'hunter2 arn:aws:iam::111122223333:role/a AKIAIOSFODNN7EXAMPLE https://a.example/b 10.0.1.23 ip-10-0-1-23.ec2.internal 2001:db8::1 a@b.example';
  const report = { startedAt: '2030-01-01T10:20:30.000Z', results: [{ message }] };
  expect(JSON.parse(textOf(report, ['hunter2']))).toEqual({
    ...report,
    results: [
      {
        message:
          '<secret> arn:aws:iam::<account>:role/a <access key> <url> <address> <node>.ec2.internal <address> <email>',
      },
    ],
  });
});
