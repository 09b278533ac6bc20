import { X509Certificate } from 'node:crypto';
import { secretText } from '../../shared/kube/builtins.js';
import { PostgresRig } from '../support/postgres-rig.js';
import { Rig } from '../support/rig.js';
import { SecretsRig } from '../support/secrets-rig.js';

const FLOOR = { cluster: { guardrails: { approval: 'Required' } } };
const ADOPT = { annotations: { 'outrigger.dev/adopt': 'true' } };

const podUsing = (name, metadata) => ({
  metadata,
  spec: { containers: [{ name: 'app', image: 'app:1', envFrom: [{ secretRef: { name } }] }] },
});

describe.each([
  [
    "a database's login",
    async () => {
      const rig = await PostgresRig.create();
      await rig.orders();
      await rig.database('app', { rotation: { schedule: '0 3 2 * *' } });
      return [rig, 'PostgresDatabase', 'password'];
    },
  ],
  [
    'a generated secret',
    async () => {
      const rig = await SecretsRig.create();
      await rig.manage([
        { secretId: rig.id('app'), generate: [{ key: 'token' }], rotation: { schedule: '0 3 2 * *' } },
      ]);
      return [rig, 'ManagedSecret', 'token'];
    },
  ],
])('the second rotation of %s', (_, create) => {
  let rig, kind, key;
  beforeEach(async () => ([rig, kind, key] = await create()));
  afterEach(() => rig.dismiss?.());

  const values = new Set();
  async function valuesAfter(...waits) {
    for (const wait of waits) {
      await rig.sweep(wait);
      values.add(secretText(await rig.place.secret('app'), key));
    }
    return values.size;
  }
  beforeEach(() => values.clear());

  test('waits for a pod that has the first value, with no restartDependents', async () => {
    await rig.place.create('Pod', 'old', podUsing('app'));
    expect(await valuesAfter('0s', '31d', '31d', '31d')).toBe(2);
    expect(await rig.place.ready('app', kind)).toMatchObject({
      status: 'False',
      reason: 'DependentsOutdated',
      message: expect.stringContaining('Pod old'),
    });
    expect(rig.alerts).toMatchObject([{ attributes: { type: 'NotReady' } }]);
    await rig.place.remove('Pod', 'old');
    expect(await valuesAfter('6m')).toBe(3);
  });

  test.each([
    ['reloads its files', { volumeMounts: [{ name: 'app', mountPath: '/app' }] }, 3],
    ['says so, and mounts it with a subPath', { volumeMounts: [{ name: 'app', mountPath: '/app', subPath: 'a' }] }, 2],
    ['says so, and has it as variables', { envFrom: [{ secretRef: { name: 'app' } }] }, 2],
  ])('beside a pod that %s', async (_, use, count) => {
    await rig.place.create('Pod', 'old', {
      metadata: { annotations: { 'outrigger.dev/reloads': 'true' } },
      spec: {
        containers: [{ name: 'app', image: 'app:1', ...use }],
        volumes: [{ name: 'app', secret: { secretName: 'app' } }],
      },
    });
    expect(await valuesAfter('0s', '31d', '31d')).toBe(count);
  });

  test('waits for a pod that uses the Secret of an earlier secretName', async () => {
    await rig.place.create('Pod', 'old', podUsing('app'));
    await rig.place.patch(kind, 'app', { spec: { secretName: 'renamed' } });
    for (const wait of ['1m', '31d', '31d']) await rig.sweep(wait);
    expect(secretText(await rig.place.secret('renamed'), key)).toBe(secretText(await rig.place.secret('app'), key));
    expect(await rig.place.ready('app', kind)).toMatchObject({ reason: 'DependentsOutdated' });
  });
});

test.each([
  ['the default overlap lasts', undefined, true],
  ['an overlap that was set ends', '1h', false],
])('while a pod has the value before, %s, and the resource is not Ready', async (_, overlap, isKept) => {
  const rig = await SecretsRig.create();
  await rig.manage([
    { secretId: rig.id('app'), generate: [{ key: 'token' }], rotation: { schedule: '0 3 2 1 *' }, overlap },
  ]);
  const { token: first } = await rig.data();
  await rig.place.create('Pod', 'old', podUsing('app'));
  for (const wait of ['2d', '2d']) await rig.sweep(wait);
  const { token, token_previous } = await rig.data();
  expect([token === first, token_previous === first]).toEqual([false, isKept]);
  expect(await rig.place.ready('app', 'ManagedSecret')).toMatchObject({
    status: 'False',
    reason: 'DependentsOutdated',
  });

  await rig.place.remove('Pod', 'old');
  await rig.sweep('6m');
  expect([(await rig.data()).token_previous, (await rig.place.ready('app', 'ManagedSecret')).status]).toEqual([
    token,
    'True',
  ]);
});

test.each([
  [undefined, true],
  ['Always', false],
])('with the rotationPolicy %s, that a renewed CA has its old key is %s', async (rotationPolicy, isKept) => {
  const rig = await Rig.create();
  await rig.place.issuer();
  await rig.place.certificate('root', { isCA: true, privateKey: { algorithm: 'ECDSA', rotationPolicy } });
  const root = async () => new X509Certificate(secretText(await rig.place.secret('root-tls'), 'tls.crt'));
  await rig.sweep();
  const before = await root();
  await rig.sweep('61d');
  const renewed = await root();
  expect(renewed.serialNumber).not.toBe(before.serialNumber);
  expect(renewed.verify(before.publicKey)).toBe(isKept);
});

describe('under a required approval', () => {
  /** A Secret with a certificate for web.example.com that is not Outrigger's. */
  async function foreignSecret(rig) {
    await rig.place.issuer();
    await rig.place.certificate('web', { secretName: 'first' });
    await rig.sweep();
    const { data, type } = await rig.place.secret('first');
    await rig.place.delete('Certificate', 'web');
    return (await rig.place.create('Secret', 'web-tls', { type, data })).data;
  }

  test.each([
    ['as it is adopted', (adopt) => adopt({ dnsNames: ['other.example.com'] })],
    [
      'after it was adopted as it was',
      async (adopt, place) => {
        await adopt();
        await place.patch('Certificate', 'web', { spec: { dnsNames: ['other.example.com'] } });
      },
    ],
  ])("a Secret's key is not replaced %s until someone approves", async (_, arrange) => {
    const rig = await Rig.create(FLOOR);
    const { place } = rig;
    const data = await foreignSecret(rig);
    await arrange((spec) => place.certificate('web', spec, ADOPT).then(() => rig.sweep()), place);
    for (const wait of ['1m', '1h']) await rig.sweep(wait);
    const { plan } = (await place.get('Certificate', 'web')).status;
    expect([plan.state, (await place.secret('web-tls')).data]).toEqual(['AwaitingApproval', data]);

    await rig.api('approve', { plan: plan.id });
    for (const wait of ['1m', '1m']) await rig.sweep(wait);
    expect((await place.secret('web-tls')).data['tls.key']).not.toBe(data['tls.key']);
    expect((await place.get('Certificate', 'web')).status.plan.state).toBe('Succeeded');
    expect((await place.ready('web')).status).toBe('True');
  });

  test('an adopted certificate that is due is renewed with no approval', async () => {
    const rig = await Rig.create(FLOOR);
    const data = await foreignSecret(rig);
    await rig.place.certificate('web', {}, ADOPT);
    for (const wait of ['1m', '61d']) await rig.sweep(wait);
    expect((await rig.place.secret('web-tls')).data['tls.crt']).not.toBe(data['tls.crt']);
  });

  test('an Aurora cluster is not deleted until someone approves', async () => {
    const rig = await PostgresRig.create(FLOOR);
    await rig.orders({ deletionPolicy: 'Delete' });
    rig.changes = [];
    await rig.place.delete('PostgresCluster', 'orders');
    for (const wait of ['1m', '1h']) await rig.sweep(wait);
    const { plan } = await rig.status();
    expect([plan.state, rig.changes]).toEqual(['AwaitingApproval', []]);

    await rig.api('approve', { plan: plan.id });
    await rig.reach(null);
    expect(rig.rds.clusters.size).toBe(0);
    expect((await rig.audit()).findLast(({ action }) => action === 'endPlan').after).toBe('Succeeded');
    await rig.dismiss();
  });
});
