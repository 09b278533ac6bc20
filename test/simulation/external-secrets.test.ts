import { base64 } from '../support/cluster.js';
import { EXTERNAL_SECRET, ExternalSecretsRig } from '../support/external-secrets-rig.js';

const SYNCED = { status: 'True', reason: 'SecretSynced' };
const failed = (part) => ({ status: 'False', reason: 'SecretSyncedError', message: expect.stringContaining(part) });

let rig, place, key, dataFrom;
beforeEach(async () => {
  ({ place } = rig = await ExternalSecretsRig.create());
  key = rig.id('main');
  dataFrom = [{ extract: { key } }];
  await rig.store(key, '{"a":"1","b":"2"}');
  await rig.addStore();
});

const existing = (fields) =>
  place.apply({ kind: 'Secret', metadata: { name: 'app' }, data: { mine: base64('m') }, ...fields });
const deleteSource = () => rig.discard(key);
const owners = async () => ((await place.secret('app')).metadata.ownerReferences ?? []).map(({ kind }) => kind);

test.each([
  ['Owner', { a: '3' }, ['ExternalSecret']],
  ['Orphan', { a: '3' }, []],
  ['Merge', { a: '3', mine: 'm' }, []],
  ['CreateOrMerge', { a: '3', mine: 'm' }, []],
  ['None', { mine: 'm' }, []],
])('under the creationPolicy %s, a Secret that exists ends with %j', async (creationPolicy, data, kinds) => {
  await existing();
  await rig.declare({ dataFrom, target: { creationPolicy } });
  await rig.put(key, '{"a":"3"}');
  expect([await rig.forceSync(), await rig.data(), await owners()]).toMatchObject([SYNCED, data, kinds]);
  expect(await rig.data()).toEqual(data);
});

test('the creationPolicy Merge waits for its Secret', async () => {
  expect(await rig.declare({ dataFrom, target: { creationPolicy: 'Merge' } })).toMatchObject({
    reason: 'SecretMissing',
  });
  await existing();
  await rig.sweep('1m');
  expect(await rig.data()).toEqual({ a: '1', b: '2', mine: 'm' });
});

test.each([
  ['Retain', failed('does not exist'), { a: '1', b: '2' }],
  ['Delete', { status: 'True', reason: 'SecretDeleted' }, undefined],
  ['Merge', SYNCED, undefined],
])('when the source is gone under the deletionPolicy %s', async (deletionPolicy, ready, data) => {
  await rig.declare({ dataFrom, target: { deletionPolicy } });
  await deleteSource();
  expect(await rig.forceSync()).toMatchObject(ready);
  expect([await rig.data(), Boolean(await place.secret('app'))]).toEqual([data, deletionPolicy !== 'Delete']);
});

test.each([
  [{}, ['1', 'timed', 'forced']],
  [{ refreshPolicy: 'OnChange' }, ['1', '1', 'forced']],
  [{ refreshPolicy: 'CreatedOnce' }, ['1', '1', '1']],
  [{ refreshInterval: '0' }, ['1', '1', '1']],
  [{ target: { immutable: true } }, ['1', '1', '1']],
])('with %j, the Secret has %j before the hour, after it, and after a new annotation', async (spec, expected) => {
  await rig.declare({ dataFrom, ...spec });
  await rig.put(key, '{"a":"timed"}');
  const seen = [];
  for (const step of [
    () => rig.sweep('59m'),
    () => rig.sweep('2m'),
    () => rig.put(key, '{"a":"forced"}').then(() => rig.forceSync()),
  ])
    seen.push((await step().then(() => rig.data())).a);
  expect(seen).toEqual(expected);
});

test('a refresh reads each secret once, and one that finds no change does not write the Secret', async () => {
  const data = ['a', 'b'].map((property) => ({ secretKey: `${property}2`, remoteRef: { key, property } }));
  rig.awsCalls.length = 0;
  await rig.declare({ dataFrom, data });
  expect(rig.awsCalls).toEqual(['DescribeSecretCommand', 'GetSecretValueCommand']);
  const before = await place.secret('app');
  await rig.sweep('2h');
  expect([await place.secret('app'), rig.awsCalls.length]).toEqual([before, 4]);
});

test('a Secret that is edited or deleted is repaired, and a source that comes late is found', async () => {
  await deleteSource();
  await rig.declare({ dataFrom, refreshPolicy: 'CreatedOnce' });
  await rig.store(key, '{"a":"1"}');
  for (const damage of [() => {}, () => existing(), () => place.delete('Secret', 'app')]) {
    await damage();
    await rig.sweep('1m');
    expect(await rig.data()).toEqual({ a: '1' });
  }
});

test('templates fill data, labels and annotations, and a label that is dropped leaves the Secret', async () => {
  await place.create('ConfigMap', 'templates', { data: { file: 'a={{ .a }}' } });
  await rig.declare({ dataFrom }, { labels: { team: 'shop' } });
  expect((await place.secret('app')).metadata.labels).toMatchObject({ team: 'shop' });
  const templateFrom = [
    { configMap: { name: 'templates', items: [{ key: 'file' }] } },
    { target: 'Labels', literal: 'v{{ .b }}: x' },
  ];
  await rig.change({ spec: { target: { template: { templateFrom, metadata: { annotations: { of: '{{ .a }}' } } } } } });
  const { labels, annotations } = (await place.secret('app')).metadata;
  expect([await rig.data(), labels.team, labels.v2, annotations.of]).toEqual([{ file: 'a=1' }, undefined, 'x', '1']);
});

test.each([
  [{ data: { v: '{{ uuidv4 }}' } }, 'function uuidv4'],
  [{ data: { v: '{{ .absent }}' } }, '.absent'],
  [{ type: 'kubernetes.io/basic-auth' }, 'cannot be changed'],
  [{ metadata: { labels: { l: '{{ .a }}' } } }, "label's value"],
  [{ templateFrom: [{ secret: { name: 'absent', items: [] } }] }, 'Secret absent does not exist'],
])('the last good Secret stays under the template %j, and no value is recorded', async (template, message) => {
  await rig.put(key, '{"a":"hunter 2"}');
  await rig.declare({ dataFrom });
  const before = await place.secret('app');
  const ready = await rig.change({ spec: { target: { template } } });
  expect([ready, await place.secret('app')]).toEqual([expect.objectContaining(failed(message)), before]);
  const recorded = JSON.stringify([ready, rig.world.table.snapshot(), await rig.audit(), await place.list('Event')]);
  for (const telling of ['hunter', base64('hunter 2'), ...Object.values(before.metadata.annotations)])
    expect(recorded).not.toContain(telling);
});

test.each([
  [{ ownerReferences: [{ apiVersion: 'v1', kind: 'Pod', name: 'p', uid: 'u', controller: true }] }, 'the Pod p'],
  [{ annotations: { 'outrigger.dev/managed-secret-name': 'other' } }, 'ManagedSecrets'],
])("another's Secret is left alone (%#)", async (metadata, message) => {
  await existing({ metadata: { name: 'app', finalizers: ['example.com/keep'], ...metadata } });
  expect([await rig.declare({ dataFrom }), await rig.data()]).toEqual([
    expect.objectContaining(failed(message)),
    { mine: 'm' },
  ]);
});

test('an immutable Secret that differs from its sources is reported until it is deleted', async () => {
  await existing({ immutable: true });
  expect(await rig.declare({ dataFrom })).toMatchObject(failed('immutable'));
  expect([await rig.data(), await owners()]).toEqual([{ mine: 'm' }, ['ExternalSecret']]);
  await place.delete('Secret', 'app');
  await rig.sweep('1m');
  expect(await rig.data()).toEqual({ a: '1', b: '2' });
});

test('a new target name replaces the Secret', async () => {
  await rig.declare({ dataFrom });
  await rig.change({ spec: { target: { name: 'new' } } });
  expect((await place.list('Secret')).map(({ metadata }) => metadata.name)).toEqual(['new']);
});

test("the operator's finalizer stays for a hand-back, and does not block a deletion", async () => {
  const finalizers = ['externalsecrets.external-secrets.io/externalsecret-cleanup'];
  await rig.declare({ dataFrom }, { finalizers });
  expect((await place.get(EXTERNAL_SECRET, 'app')).metadata.finalizers).toEqual(finalizers);
  await place.delete(EXTERNAL_SECRET, 'app');
  await rig.reconcile('app');
  expect(await place.get(EXTERNAL_SECRET, 'app')).toBeUndefined();
});

describe('after the operator has synced', () => {
  /** The operator writes the same Secret and the same status, as another field manager. */
  async function asIfByOperator(spec) {
    await rig.declare(spec);
    const status = { refreshTime: '2029-12-31T23:59:59Z' };
    await place.patch(EXTERNAL_SECRET, 'app', { status }, { fieldManager: 'external-secrets', subresource: 'status' });
    return place.secret('app');
  }

  test('nothing changes before the next refresh is due, but a source that cannot be read shows at once', async () => {
    const before = await asIfByOperator({ dataFrom });
    await rig.put(key, '{"a":"3"}');
    await rig.sweep('1m');
    expect([await rig.ready(), await place.secret('app')]).toEqual([expect.objectContaining(SYNCED), before]);
    await deleteSource();
    await rig.reconcile('app');
    expect(await rig.ready()).toMatchObject(failed('does not exist'));
  });

  describe('while the operator still runs', () => {
    async function handover() {
      await place.workload('external-secrets', { image: 'ghcr.io/external-secrets/external-secrets:v2' });
      await rig.sweep('1m');
      await rig.reconcile('app');
      return (await rig.api('resources', { kind: EXTERNAL_SECRET })).items[0].handover;
    }

    test.each([
      ['Periodic', '{"a":"1","b":"2"}', []],
      ['Periodic', '{"a":"3"}', [expect.stringMatching(/^writeSecret on Secret/)]],
      ['CreatedOnce', '{"a":"3"}', []],
    ])('the handover of a %s Secret whose source is %s lists %j', async (refreshPolicy, value, changes) => {
      const before = await asIfByOperator({ dataFrom, refreshPolicy });
      await rig.put(key, value);
      expect([await handover(), await place.secret('app')]).toEqual([{ changes }, before]);
    });

    test.each([{ refreshPolicy: 'OnChange' }, { refreshPolicy: 'CreatedOnce' }, { refreshInterval: '0s' }])(
      'the handover names a source that the namespace may not read, with %j',
      async (policy) => {
        rig.cluster.grants = [{ namespaces: ['*'], secrets: ['shared/*'] }];
        await rig.store('shared/main', '{"a":"1"}');
        await asIfByOperator({ dataFrom: [{ extract: { key: 'shared/main' } }], ...policy });
        rig.cluster.grants = [];
        await rig.reconcile('app');
        expect(await rig.ready()).toMatchObject(SYNCED);
        expect((await handover()).problem).toContain('no credentials of its own');
      },
    );

    test.each(['Periodic', 'CreatedOnce'])(
      'the handover names a %s find that reaches past the grants',
      async (refreshPolicy) => {
        rig.cluster.grants = [{ namespaces: ['*'], secrets: ['outrigger/*'] }];
        await asIfByOperator({ dataFrom: [{ find: { name: { regexp: '^outrigger/.*main$' } } }], refreshPolicy });
        rig.cluster.grants = [];
        expect((await handover()).problem).toContain('the find could match');
      },
    );
  });

  test('a find that the namespace may read only in part does not shrink the Secret', async () => {
    rig.cluster.grants = [{ namespaces: ['*'], secrets: ['shared/*'] }];
    await rig.store('shared/main', 'theirs');
    const before = await asIfByOperator({ dataFrom: [{ find: { name: { regexp: '^shared/' } } }] });
    expect(Object.keys(before.data)).toHaveLength(1);
    rig.cluster.grants = [];
    await rig.sweep('2h');
    expect([await rig.ready(), await place.secret('app')]).toEqual([
      expect.objectContaining(failed('the find could match')),
      before,
    ]);
  });
});
