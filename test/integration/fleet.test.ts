import { configMap, FleetRig } from '../support/fleet-rig.js';

let rig, place;
async function start(options) {
  rig = await FleetRig.create(options);
  place = rig.place;
}
beforeEach(() => start({ cluster: { labels: { tier: 'edge' }, guardrails: { maxDisruptions: 1 } } }));
afterEach(() => rig.dismiss());

const deployment = (image) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: {
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' } },
      spec: { containers: [{ name: 'web', image, resources: { requests: { cpu: 0.1, memory: '1024Mi' } } }] },
    },
  },
});
const secret = (stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key' }, stringData });
const imageOfWeb = async () => (await place.get('Deployment', 'web')).spec.template.spec.containers[0].image;
const rolled = (...args) => rig.roll(...args).then(() => rig.reach());

test('values fill text and numbers and stay data, and at rest nothing is written, whatever the server respells', async () => {
  const text = 'a: b\n---\n"${values.other}" $& ';
  const web = deployment('web:1');
  web.spec.replicas = '${values.replicas}';
  const data = { text: '${values.text}', where: '${cluster.labels.tier}-$${cluster.name}-${HOME}' };
  const values = [
    { set: { text, replicas: 1 } },
    { clusters: { matchLabels: { tier: 'edge' } }, set: { replicas: 2 } },
  ];
  await rolled([web, configMap('a', data), secret({ password: 'hunter2' })], { values });
  expect(await rig.configMaps()).toEqual({ a: { text, where: 'edge-${cluster.name}-${HOME}' } });
  expect((await place.get('Deployment', 'web')).status.availableReplicas).toBe(2);

  await rig.sweep('1m');
  rig.writes = [];
  for (let count = 0; count < 3; count++) await rig.sweep('6m');
  expect(rig.writes).toEqual([]);
  expect(JSON.stringify([await rig.audit(), await rig.records.all()])).not.toMatch(/hunter2|aHVudGVyMg/);
});

test('drift is corrected or reported, and a field of someone else is no drift', async () => {
  const manifests = [configMap('a'), configMap('b'), secret({ password: 'right' })];
  await rolled(manifests);
  await place.patch('ConfigMap', 'a', { data: { key: 'edited', more: 'theirs' } });
  await place.delete('ConfigMap', 'b');
  await place.patch('Secret', 'key', { stringData: { password: 'wrong' } });
  await rig.sweep('6m');
  expect(await rig.configMaps()).toEqual({ a: { key: 'value', more: 'theirs' }, b: { key: 'value' } });
  expect([atob((await place.secret('key')).data.password), rig.telemetry.counts.DriftRepairs]).toEqual(['right', 3]);

  await rolled(manifests, { drift: 'Report' });
  await place.patch('ConfigMap', 'a', { data: { key: null } });
  await rig.reach({ reason: 'Drifted', message: expect.stringContaining(`ConfigMap ${rig.name}/a`) }, '6m');
  expect((await rig.configMaps()).a).toEqual({ more: 'theirs' });
});

test.each([
  ['does not become healthy', [deployment('web:crash')], 'not healthy within 5m'],
  ['the server refuses', [deployment('web:2'), { ...configMap('x'), kind: 'Service', data: undefined }], 'was refused'],
  ['has a field that does not exist', [{ ...deployment('web:2'), surprise: 1 }], 'surprise'],
  ['has a kind that does not exist', [deployment('web:2'), { ...configMap('x'), kind: 'Widget' }], 'does not serve'],
])('a revision that %s is taken back, with what it added and removed', async (_, manifests, words) => {
  await rolled([deployment('web:1'), configMap('old')]);
  await rig.roll([configMap('new'), ...manifests]);
  await rig.reach({ reason: 'RolledBack', message: expect.stringContaining(words) }, '40s');
  expect([await imageOfWeb(), Object.keys(await rig.configMaps())]).toEqual(['web:1', ['old']]);
});

test('the way back goes on past what is refused, and says what it could not take back', async () => {
  await place.create('ConfigMap', 'theirs', { data: { key: 'old' } });
  await rolled([configMap('a'), configMap('b')], { adopt: true });
  const sealed = { ...configMap('a', { key: 'bad' }), immutable: true };
  const portless = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'x' } };
  await rig.roll([sealed, configMap('b', { key: 'bad' }), configMap('c'), configMap('theirs'), portless], {
    adopt: true,
  });
  await rig.reach({
    reason: 'RollingBack',
    message: expect.stringMatching(/Going back.*ConfigMap \S+\/a was refused/),
  });
  expect(await rig.configMaps()).toEqual({ a: { key: 'bad' }, b: { key: 'value' }, theirs: { key: 'value' } });
  await place.delete('ConfigMap', 'a');
  await rig.reach(
    { reason: 'RolledBack', message: expect.stringContaining(`never deleted: ConfigMap ${rig.name}/theirs`) },
    '1m',
  );
});
