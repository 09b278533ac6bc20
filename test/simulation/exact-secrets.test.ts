import { SecretsRig } from '../support/secrets-rig.js';

const ADOPT = { annotations: { 'outrigger.dev/adopt': 'true' } };

let rig, secretId;
beforeEach(async () => {
  rig = await SecretsRig.create();
  secretId = rig.id('app');
});

test('JSON that is stored as binary gives its fields, and an adopted password follows it', async () => {
  await rig.store(secretId, Buffer.from('{"password": "one", "proxy": null}'));
  await rig.place.create('Secret', 'app', { stringData: { password: 'one', proxy: '' } });
  expect((await rig.manage([{ secretId }], {}, ADOPT)).status).toBe('True');
  await rig.put(secretId, Buffer.from('{"password": "two", "proxy": null}'));
  await rig.reconcile('app');
  expect(await rig.data()).toEqual({ password: 'two', proxy: '' });
});

test.each([
  ['b64dec of what is not base64', { key: 'raw' }, '{{ .raw | b64dec }}', 'b25l', 'not base64!', 'InvalidTemplate'],
  ['toJson of what is not text', { key: 'raw' }, '{{ .raw | toJson }}', 'one', Buffer.from([255]), 'InvalidTemplate'],
  ['half of a surrogate pair', {}, '{{ .raw }}', '{"raw": "one"}', '{"raw": "\\ud800"}', 'InvalidJSON'],
  ['broken JSON in binary', {}, '{{ .raw }}', '{"raw": "one"}', Buffer.from('{"raw": '), 'InvalidJSON'],
])('%s keeps the last good Secret', async (_, source, text, good, bad, reason) => {
  await rig.store(secretId, good);
  await rig.manage([{ secretId, ...source }], { template: { data: { out: text } } });
  const before = await rig.data();
  expect(before.out).toContain('one');
  await rig.put(secretId, bad);
  await rig.reconcile('app');
  expect([await rig.ready(), await rig.data()]).toMatchObject([{ status: 'False', reason }, before]);
});

test.each([
  ['a value that differs', { user: 'app', password: 'in use' }, /would change the value of password\. /],
  ['a key of another name', { user: 'app', pass: 'stored' }, /would add password, and leave pass without a source/],
])('adoption stalls at %s, and quotes no value', async (_, stringData, message) => {
  await rig.store(secretId, '{"user": "app", "password": "stored"}');
  const before = await rig.place.create('Secret', 'app', { stringData });
  const ready = await rig.manage([{ secretId }], {}, ADOPT);
  expect(ready).toMatchObject({ reason: 'AdoptionWouldChange', message: expect.stringMatching(message) });
  expect(ready.message).not.toMatch(/in use|stored/);
  expect(await rig.place.secret('app')).toEqual(before);

  await rig.place.patch('Secret', 'app', { data: { password: null, pass: null } });
  await rig.reconcile('app');
  expect([(await rig.ready()).status, await rig.data()]).toEqual(['True', { user: 'app', password: 'stored' }]);
});

test.each([
  ['Latin-1', Buffer.from('{"user": "app", "password": "gr\xfcn"}', 'latin1')],
  ['UTF-16', Buffer.from('\ufeff{"user": "app", "password": "two"}', 'utf16le')],
  ['quotes', `'{"user": "app", "password": "two"}'`],
  ['plain text', 'two'],
])('a source of fields that turns into %s keeps its keys, until key takes it whole', async (_, bad) => {
  await rig.store(secretId, '{"user": "app", "password": "one"}');
  await rig.manage([{ secretId }]);
  await rig.put(secretId, bad);
  await rig.reconcile('app');
  expect([(await rig.ready()).reason, await rig.data()]).toEqual(['InvalidJSON', { user: 'app', password: 'one' }]);

  await rig.place.patch('ManagedSecret', 'app', { spec: { sources: [{ secretId, key: 'whole' }] } });
  await rig.reconcile('app');
  expect([(await rig.ready()).status, Object.keys(await rig.data())]).toEqual(['True', ['whole']]);
});

test('adopting the Secret of a deleted ManagedSecret removes none of its keys', async () => {
  await rig.store(secretId, '{"user": "app", "password": "one"}');
  await rig.place.create('ManagedSecret', 'old', { spec: { secretName: 'app', sources: [{ secretId }] } });
  await rig.reconcile('old');
  await rig.place.delete('ManagedSecret', 'old');
  expect([await rig.manage([{ secretId, keys: [{ from: 'user' }] }], {}, ADOPT), await rig.data()]).toMatchObject([
    { reason: 'AdoptionWouldChange', message: expect.stringContaining('would remove password.') },
    { user: 'app', password: 'one' },
  ]);
});
