import { DEFAULT_CLASS, storageClasses } from '../../sandbox/kubernetes/ebs-volumes.js';
import { EstateRig } from '../support/estate-rig.js';

const backupName = 'first';
const ROLE = 'eks.amazonaws.com/role-arn';
const roleIn = (account, name = 'web') => `arn:aws:iam::${account}:role/${name}`;
const [OLD, NEW] = ['111111111111', '222222222222'];

let rig, shop, tenant;
beforeEach(async () => {
  rig = EstateRig.create();
  shop = await rig.world.newPlace('shop');
  tenant = rig.in(shop);
});

async function restoring(spec, ...kinds) {
  await tenant.backup(backupName);
  for (const kind of kinds) await shop.remove(kind);
  return tenant.restore('back', { backupName, ...spec });
}

test('a storage class is mapped in claims, their volumes and templates, and the data comes along', async () => {
  const from = DEFAULT_CLASS.metadata.name;
  await shop.kube.create(storageClasses, { ...DEFAULT_CLASS, metadata: { name: 'fast' } });
  const spec = { storageClassName: from, accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '4Gi' } } };
  await shop.workload('db', {
    kind: 'StatefulSet',
    spec: { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec }] },
  });
  await rig.write(shop, 'data-db-0', 'orders');
  const { phase } = await restoring(
    { storageClassMapping: { [from]: 'fast' } },
    'StatefulSet',
    'PersistentVolumeClaim',
  );
  const specs = [
    await shop.get('PersistentVolumeClaim', 'data-db-0'),
    await shop.bound('data-db-0'),
    (await shop.get('StatefulSet', 'db')).spec.volumeClaimTemplates[0],
  ];
  expect([phase, specs.map(({ spec }) => spec.storageClassName), await rig.contentOf(shop, 'data-db-0')]).toEqual([
    'Completed',
    ['fast', 'fast', 'fast'],
    'orders',
  ]);
});

test('a mapping to a storage class that does not exist is no success', async () => {
  await shop.claim('data');
  const { details } = await restoring(
    { storageClassMapping: { [DEFAULT_CLASS.metadata.name]: 'typo' } },
    'PersistentVolumeClaim',
  );
  expect(details[0]).toMatch(/^fail storageclasses.storage.k8s.io typo/);
});

test('images are mapped by the longest whole prefix, once', async () => {
  const images = {
    'nginx:1': 'mirror.example.com/hub/library/nginx:1',
    'bitnami/redis@sha256:ab': 'mirror.example.com/hub/bitnami/redis@sha256:ab',
    'old.example.com:5000/web:1': 'docker.io/web:1',
    'old.example.com:5000/team/web:1': 'team.example.com/web:1',
    'old.example.com:5000/teams/web:1': 'docker.io/teams/web:1',
    'quay.io/web:1': 'quay.io/web:1',
  };
  const containers = Object.keys(images).map((image, index) => ({ name: `app-${index}`, image }));
  await shop.workload('web', { pod: { containers } });
  const imageRegistryMapping = {
    'docker.io': 'mirror.example.com/hub/',
    'old.example.com:5000': 'docker.io',
    'old.example.com:5000/team': 'team.example.com',
  };
  await restoring({ imageRegistryMapping }, 'Deployment');
  expect((await shop.get('Deployment', 'web')).spec.template.spec.containers.map(({ image }) => image)).toEqual(
    Object.values(images),
  );
});

test("roles go before accounts, and neither touches a Secret's data or a number that is in no ARN", async () => {
  for (const name of ['web', 'web-admin'])
    await shop.create('ServiceAccount', name, { metadata: { annotations: { [ROLE]: roleIn(OLD, name) } } });
  await shop.create('ConfigMap', 'app', {
    data: { config: `{"queue":"arn:aws:sqs:eu-west-1:${OLD}:orders","phone":"${OLD}"}` },
  });
  await shop.create('Secret', 'app', { stringData: { role: roleIn(OLD) } });
  const spec = { roleMapping: { [roleIn(OLD)]: roleIn(OLD, 'renamed') }, accountMapping: { [OLD]: NEW } };
  await restoring(spec, 'ServiceAccount', 'ConfigMap', 'Secret');
  const roleOf = async (name) => (await shop.get('ServiceAccount', name)).metadata.annotations[ROLE];
  expect([await roleOf('web'), await roleOf('web-admin')]).toEqual([roleIn(OLD, 'renamed'), roleIn(NEW, 'web-admin')]);
  expect((await shop.get('ConfigMap', 'app')).data.config).toBe(
    `{"queue":"arn:aws:sqs:eu-west-1:${NEW}:orders","phone":"${OLD}"}`,
  );
  expect((await shop.secret('app')).data.role).toBe(btoa(roleIn(OLD)));
});

describe('a patch', () => {
  const SET = '- {op: replace, path: /data/mode, value: standby}';
  const modes = async () => (await shop.list('ConfigMap')).flatMap(({ data }) => data?.mode ?? []);
  beforeEach(async () => {
    for (const name of ['a', 'b'])
      await shop.create('ConfigMap', name, { metadata: { labels: { part: name } }, data: { mode: name } });
  });
  const patching = (patch, more) =>
    restoring(
      {
        patches: [
          {
            resources: ['cm'],
            patch,
            labelSelector: { matchExpressions: [{ key: 'part', operator: 'Exists' }] },
            ...more,
          },
        ],
      },
      'ConfigMap',
    );

  test.each([
    ['in YAML', SET, {}, ['standby', 'standby']],
    ['in JSON', '[{"op":"replace","path":"/data/mode","value":"standby"}]', {}, ['standby', 'standby']],
    ['by name', SET, { name: 'b' }, ['a', 'standby']],
    ['by selector', SET, { labelSelector: { matchLabels: { part: 'a' } } }, ['standby', 'b']],
    ['by a test, wherever that stands', `${SET}\n- {op: test, path: /metadata/name, value: b}`, {}, ['a', 'standby']],
  ])('applies %s', async (_, patch, more, expected) => {
    expect([(await patching(patch, more)).phase, await modes()]).toEqual(['Completed', expected]);
  });

  test.each([
    ['that does not fit', '- {op: remove, path: /data/absent}'],
    ['that moves the object', '- {op: replace, path: /metadata/namespace, value: kube-system}'],
    ['that removes its metadata', '- {op: remove, path: /metadata}'],
  ])('%s fails its objects, and makes none of them', async (_, patch) => {
    expect([(await patching(patch)).counts.fail, await modes()]).toEqual([2, []]);
  });

  test.each(['{op: remove, path: /a}', '[]', '- {op: add, path: /a}', '- {op: remove, path: a}', '[unclosed'])(
    '%s is refused',
    async (patch) =>
      expect(await patching(patch)).toMatchObject({
        reason: 'InvalidSpec',
        message: expect.stringContaining('patches[0].patch'),
      }),
  );

  test('that matches nothing is reported', async () =>
    expect((await patching(SET, { name: 'typo' })).warnings).toEqual(['The entry patches[0] matched nothing.']));
});

test("a dry run shows what would change, but never a Secret's value", async () => {
  await shop.workload('web', { spec: { replicas: 0 } });
  await shop.create('Secret', 'app', { stringData: { key: 'old' } });
  const patches = [{ resources: ['secrets'], patch: `- {op: replace, path: /data/key, value: ${btoa('new')}}` }];
  const { details } = await restoring(
    { dryRun: true, patches, imageRegistryMapping: { 'docker.io/library': 'mirror.example.com' } },
    'Deployment',
    'Secret',
  );
  expect(details.slice(0, 2)).toEqual([
    'create secrets shop/app: with data.key patched',
    'create deployments.apps shop/web: with mirror.example.com/app:1 for app:1',
  ]);
});
