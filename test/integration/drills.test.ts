import { collect } from '../../shared/collections.js';
import { namespaces, volumes } from '../../shared/kube/builtins.js';
import { createApplication, fieldsIn, removeWidgetKind } from '../support/application.js';
import { BackupsRig } from '../support/backups-rig.js';
import { Place } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';

const drill = { backupName: 'first', drill: true };
const STRICT = { cluster: { strictNetworkPolicy: true } };

/** Runs a drill. Gives its status, and its namespace and all that was in it just before it was removed. */
async function drilled(rig, step) {
  const observed = {};
  rig.intercept = async ({ method, path }) => {
    const [, namespace] = /^\/api\/v1\/namespaces\/(drill-[^/]+)$/.exec(path) ?? [];
    if (method !== 'DELETE' || !namespace) return;
    const scratch = new Place(rig.place.state, rig.place.alias, namespace);
    Object.assign(observed, { scratch, fields: await fieldsIn(scratch), pods: await scratch.list('Pod') });
    observed.objects = [...new Set(Object.keys(observed.fields).map((path) => path.split(' ')[0]))].sort();
  };
  return Object.assign(observed, { status: await rig.restore('drill', drill, step) });
}

test('a drill starts no pod, keeps the terms of its source, leaves out what could do harm, and cleans up', async () => {
  const rig = await BackupsRig.create();
  const { place } = rig;
  const widgets = await createApplication(place);
  await place.issuer();
  await rig.backup('first', { excludedResources: ['widgets'] }); // the role edit may not read them
  // Terms that are newer than the backup hold too.
  const labels = { 'pod-security.kubernetes.io/enforce': 'baseline', 'istio-injection': 'enabled' };
  await place.patch('Namespace', place.namespace, { metadata: { labels } });
  await place.create('ResourceQuota', 'limits', { spec: { hard: { pods: '9' } } });
  const before = await fieldsIn(place);

  const { status, scratch, fields, objects, pods } = await drilled(rig);
  expect(status).toMatchObject({
    phase: 'Completed',
    restoreTime: expect.stringMatching(/^[\d.]+s$/),
    message: expect.stringMatching(/^The drill passed after [\d.]+s, and started no pod/),
  });
  expect(pods).toEqual([]);
  expect(objects.filter((each) => !/^(ConfigMap|ReplicaSet|ControllerRevision|ServiceAccount)\//.test(each))).toEqual([
    'Deployment/web',
    'Namespace/itself',
    'NetworkPolicy/outrigger-drill',
    'PersistentVolumeClaim/data-db-0',
    'ResourceQuota/limits',
    'Secret/web-tls',
    'StatefulSet/db',
  ]);
  expect(fields['Namespace/itself metadata labels pod-security.kubernetes.io/enforce']).toBe('baseline');
  expect(fields['Namespace/itself metadata labels istio-injection']).toBeUndefined();
  expect(await fieldsIn(place)).toEqual(before);

  expect(await rig.volumes(scratch.namespace)).toHaveLength(1);
  await eventually(async () => {
    await rig.sweep('1m');
    expect(await rig.volumes(scratch.namespace)).toEqual([]);
  });
  await eventually(async () => {
    const all = [...(await collect(place.kube.list(namespaces))), ...(await collect(place.kube.list(volumes)))];
    expect(JSON.stringify(all)).not.toContain(scratch.namespace);
  });
  await removeWidgetKind(place, widgets);
});

test('where NetworkPolicy is strict, it runs under a deny-all and waits for readiness', async () => {
  const rig = await BackupsRig.create(STRICT);
  await rig.place.workload('web');
  await rig.place.workload('on-host', { pod: { hostNetwork: true } });
  await rig.backup('first', {});
  rig.writes = [];
  const { status, fields, pods } = await drilled(rig);
  expect(status.message).toMatch(/^The drill passed after .*, with its pods/);
  expect(pods).toMatchObject([{ metadata: { labels: { app: 'web' } }, status: { phase: 'Running' } }]);
  expect(Object.entries(fields).filter(([path]) => path.startsWith('NetworkPolicy/outrigger-drill spec'))).toEqual([
    [expect.stringMatching(/podSelector$/), {}],
    [expect.stringMatching(/policyTypes 0$/), 'Ingress'],
    [expect.stringMatching(/policyTypes 1$/), 'Egress'],
  ]);
  expect(rig.writes.find((write) => write.includes('/drill-'))).toMatch(/networkpolicies$/);
});

test('a drill fails when its pods do not become ready', async () => {
  const rig = await BackupsRig.create(STRICT);
  await rig.place.workload('web', { image: 'app:missing' });
  await rig.backup('first', {});
  expect((await drilled(rig, '2m')).status).toMatchObject({
    phase: 'PartiallyFailed',
    message: expect.stringMatching(/^The drill failed .* The Deployment test-\w+\/web is not ready/),
  });
});

test('a drill fails when an object comes back otherwise than it was', async () => {
  const rig = await BackupsRig.create();
  await rig.place.create('ConfigMap', 'settings', { data: { mode: 'good' } });
  await rig.backup('first', {});
  // As a mutating webhook would.
  const { json } = rig.place.connection;
  rig.place.connection.json = (request) =>
    json.call(
      rig.place.connection,
      request.body?.data ? { ...request, body: { ...request.body, data: { mode: 'x' } } } : request,
    );
  expect((await rig.restore('drill', drill)).details[0]).toMatch(
    /^fail configmaps .*: it came back with another data.mode$/,
  );
});

test('a drill creates nothing in a namespace that could not be shut', async () => {
  const rig = await BackupsRig.create(STRICT);
  await rig.place.workload('web');
  await rig.backup('first', {});
  rig.writes = [];
  rig.intercept = async ({ method, path }) => {
    if (method === 'POST' && path.endsWith('networkpolicies')) throw new Error('Refused');
  };
  expect(await rig.restore('drill', { ...drill, timeout: '5m' }, '2m')).toMatchObject({ reason: 'TimedOut' });
  expect(rig.writes.filter((write) => write.includes('/drill-'))).toEqual([expect.stringMatching(/^DELETE/)]);
});
