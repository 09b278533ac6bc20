import { clusterSecretStores, secretStores } from '../../functions/external-secrets/definition.js';
import { base64 } from '../support/cluster.js';
import { ExternalSecretsRig } from '../support/external-secrets-rig.js';

const role = (name) => `arn:aws:iam::123456789012:role/${name}`;
const GRANTS = [
  { namespaces: ['*'], secrets: ['shared/*'], parameters: ['/shared/*'], roles: [role('team_{namespace}')] },
];
const one = (key, more) => ({ data: [{ secretKey: 'v', remoteRef: { key, ...more } }] });

let rig, place, ownRole, bank;
beforeEach(async () => {
  ({ place } = rig = await ExternalSecretsRig.create({ cluster: { grants: GRANTS } }));
  [ownRole, bank] = [role(`team_${place.namespace}`), `outrigger/${rig.cluster.alias}/bank/a`];
  const owner = `${rig.cluster.alias}/${place.namespace}`;
  for (const [name, tag] of [[rig.id('a')], ['shared/a'], ['tagged/a', owner], [bank], ['outrigger-ca/a', owner]]) {
    await rig.store(name, name.split('/').at(-2), tag);
    if (!name.includes('-ca/')) await rig.parameter(`/${name}`, name.split('/').at(-2), tag);
  }
});

async function expectRefusal(spec, part) {
  const { status, message } = await rig.declare(spec);
  expect([status, message, await rig.data()]).toEqual(['False', expect.stringContaining(part), undefined]);
}

describe.each([
  ['SecretsManager', ''],
  ['ParameterStore', '/'],
])('a store for %s with no credentials', (service, root) => {
  test.each([
    ['its own prefix', () => ({ name: { regexp: `^${root}${rig.id('')}` } }), () => place.namespace],
    ['a granted path', () => ({ path: `${root}shared/`, name: { regexp: '/a$' } }), () => 'shared'],
  ])('finds what is under %s', async (_, find, value) => {
    await rig.addStore({ service });
    await rig.declare({ dataFrom: [{ find: find() }] });
    expect(Object.values(await rig.data())).toEqual([value()]);
  });

  test("refuses a find that could match another namespace's, in the same words whether or not it does", async () => {
    await rig.addStore({ service });
    await rig.declare(one(`${root}shared/a`));
    const finds = [
      ...['/a$', `^${root}${bank}`, `^${root}${bank}bsent`, `^${root}shared/|bank`].map((regexp) => ({
        name: { regexp },
      })),
      { path: `${root}share`, name: { regexp: '.*' } },
      { tags: { team: '!shop' } },
    ];
    const answers = new Set();
    for (const find of finds) {
      const { status, message } = await rig.change({ spec: { dataFrom: [{ find }] } });
      answers.add(`${status} ${message}`);
      expect(await rig.data()).toEqual({ v: 'shared' });
    }
    expect([...answers]).toEqual([expect.stringMatching(/^False .*the find could match/)]);
    expect([...answers][0]).not.toContain('bank');
  });

  describe('with a find by tags', () => {
    const add = (name, team, owner) =>
      rig[root ? 'parameter' : 'store'](root + name, name.split('/')[0], owner, { team: `${place.namespace}-${team}` });
    const find = (team, more) => ({ dataFrom: [{ find: { tags: { team: `${place.namespace}-${team}` }, ...more } }] });
    const values = async () => Object.values(await rig.data()).sort();
    beforeEach(async () => {
      await rig.addStore({ service });
      await add('shared/b', 'shop');
      await add('tagged/b', 'shop', `${rig.cluster.alias}/${place.namespace}`);
    });

    test("gets all that has them, if that is all the namespace's", async () => {
      await add(`${bank}2`, 'shopping');
      await rig.declare(find('shop'));
      expect(await values()).toEqual(['shared', 'tagged']);
      await rig.change({ spec: find('shop', { path: `${root}tagged` }) });
      expect(await values()).toEqual(['tagged']);
    });

    test("is refused once another namespace's has them, in the same words whatever the path", async () => {
      await rig.declare(find('shop'));
      await add(`${bank}2`, 'shop');
      const answers = new Set();
      for (const path of [`${root}outrigger`, `${root}absent`, `${root}tagged`]) {
        const { status, message } = await rig.change({ spec: find('shop', { path }) });
        answers.add(`${status} ${message}`);
      }
      expect([...answers]).toEqual([expect.stringMatching(/^False .*with these tags are not this namespace's/)]);
      expect([[...answers][0].includes('bank'), await values()]).toEqual([false, ['shared', 'tagged']]);
    });
  });

  test.each([{}, { metadataPolicy: 'Fetch' }, { version: '1' }])(
    "refuses another namespace's, with %j",
    async (more) => {
      await rig.addStore({ service, prefix: root });
      await expectRefusal(one(bank, more), "is not this namespace's");
    },
  );

  test("does not tell whether another namespace's exists", async () => {
    await rig.addStore({ service });
    await expectRefusal(
      { ...one(`${root}${bank}bsent`), target: { deletionPolicy: 'Delete' } },
      "is not this namespace's",
    );
  });

  test('is just as limited as a ClusterSecretStore', async () => {
    await rig.addStore({ service }, { kind: clusterSecretStores.kind });
    await expectRefusal(
      { ...one(root + bank), secretStoreRef: { kind: 'ClusterSecretStore', name: 'aws' } },
      "is not this namespace's",
    );
  });
});

test("neither an ARN nor a tag opens a CA's key", async () => {
  await rig.addStore();
  const { ARN } = await rig.put('outrigger-ca/a', 'key');
  await expectRefusal(one(ARN), "CA's key");
});

test("a granted role is assumed in the namespace's name, and then IAM alone decides", async () => {
  await rig.addStore({ role: ownRole, externalID: 'id', sessionTagsPolicy: 'Simple' });
  await rig.declare(one(bank));
  expect(await rig.data()).toEqual({ v: 'bank' });
  expect(rig.assumed).toMatchObject([
    { RoleArn: ownRole, ExternalId: 'id', RoleSessionName: `outrigger-${place.namespace}` },
  ]);
  expect(rig.assumed[0].Tags).toContainEqual({ Key: 'esoNamespace', Value: place.namespace });
});

test.each([
  ["another namespace's role", () => ({ role: role('team_bank') }), 'grants.roles'],
  [
    'such a role as the first of a chain',
    () => ({ additionalRoles: [role('team_bank')], role: ownRole }),
    'grants.roles',
  ],
  [
    'tags of its own choice',
    () => ({ role: ownRole, sessionTags: [{ key: 'esoNamespace', value: 'bank' }] }),
    'session tags',
  ],
  ['another Region', () => ({ region: 'eu-west-1' }), "cluster's Region"],
])("the function's identity is not lent to a store with %s", async (_, provider, message) => {
  await rig.addStore(provider());
  await expectRefusal(one(rig.id('a')), message);
  await rig.reconcile('aws', secretStores.kind);
  expect([(await rig.ready('aws', secretStores.kind)).reason, rig.assumed]).toEqual(['InvalidProviderConfig', []]);
});

test('a store with keys of its own can assume any role, and becomes valid when the keys appear', async () => {
  const [accessKeyIDSecretRef, secretAccessKeySecretRef] = ['id', 'secret'].map((key) => ({ name: 'keys', key }));
  await rig.addStore({ role: role('any'), auth: { secretRef: { accessKeyIDSecretRef, secretAccessKeySecretRef } } });
  await expectRefusal(one(bank), 'has no credential in the key id');
  await place.create('Secret', 'keys', { data: { id: base64('AKID'), secret: base64('s') } });
  await rig.sweep('1m');
  expect([await rig.data(), (await rig.ready('aws', secretStores.kind)).reason]).toEqual([{ v: 'bank' }, 'Valid']);
  expect(rig.assumed.map(({ by }) => by)).toEqual(['AKID', 'AKID']);
});

test.each([
  [[{ namespaces: ['bank'] }, { namespaceRegexes: ['^test-'] }], 'True'],
  [[{ namespaceSelector: {} }], 'True'],
  [[{ namespaces: ['bank'] }, { namespaceSelector: { matchLabels: { tier: 'gold' } } }], 'False'],
])('under the conditions %j, a ClusterSecretStore serves the namespace: %s', async (conditions, status) => {
  await rig.addStore({}, { kind: clusterSecretStores.kind, conditions });
  const sourceRef = { storeRef: { kind: 'ClusterSecretStore', name: 'aws' } };
  expect(await rig.declare({ data: [{ secretKey: 'v', remoteRef: { key: rig.id('a') }, sourceRef }] })).toMatchObject({
    status,
  });
});
