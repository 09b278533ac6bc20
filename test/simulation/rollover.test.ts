import { eventually, nextSecond } from '../support/eventually.js';
import { Rig } from '../support/rig.js';
import { allTrustEachOther, rootsIn } from '../support/trust.js';

const managedCA = { commonName: 'Root' };
const issuerRef = { name: 'ca' };

let rig, place;
beforeEach(async () => ({ place } = rig = await Rig.create()));

const rolloverOf = async (name = 'ca', kind = 'Issuer', where = place) => (await where.get(kind, name)).status.rollover;
const bundleIn = async (where) => (await where.get('ConfigMap', 'roots'))?.data['ca.crt'];

test('each stage waits for the pods that have what came before, and names them', async () => {
  await place.issuer('ca', { managedCA });
  await place.certificate('web', { issuerRef });
  await rig.sweep();
  await place.workload('by-hand');
  await place.workload('reloading', { spec: { replicas: 1 } });
  await place.patch('Deployment', 'reloading', {
    spec: { template: { metadata: { annotations: { 'outrigger.dev/reloads': 'true' } } } },
  });
  await place.rolledOut();
  const contents = [await place.secret('web-tls')];
  await rig.api('renew', { ...rig.address('ca'), kind: 'oissuer' });

  for (const phase of ['Trusting', 'Reissuing']) {
    for (const wait of ['6m', '1m', '1h']) await rig.sweep(wait);
    expect(await rolloverOf()).toEqual({ phase, waitingFor: [expect.stringMatching(/^Pod .*\/by-hand-/)] });
    contents.push(await place.secret('web-tls'));
    await nextSecond();
    await place.remove('Pod', { labelSelector: 'app=by-hand' });
  }
  await rig.sweep('1m');
  contents.push(await place.secret('web-tls'));
  expect(contents.map((each) => rootsIn(each).length)).toEqual([1, 2, 2, 1]);
  expect(contents.slice(1).map((each, index) => allTrustEachOther([contents[index], each]))).toEqual([
    true,
    true,
    true,
  ]);
  expect([allTrustEachOther([contents[0], contents[3]]), await rolloverOf(), rig.issued]).toEqual([
    false,
    undefined,
    2,
  ]);
  await rig.sweep('1d');
  expect(await rolloverOf()).toBeUndefined();
});

test('a Certificate that is suspended holds it up, and one that is a CA keeps it from starting', async () => {
  await place.issuer('ca', { managedCA });
  await place.certificate('web', { issuerRef });
  await place.certificate('sub', { issuerRef, isCA: true });
  await rig.sweep();
  await place.patch('Certificate', 'web', { spec: { suspend: true } });
  await place.patch('Issuer', 'ca', { spec: { managedCA: { generation: 2 } } });
  await rig.sweep('1m');
  expect(await place.ready('ca', 'Issuer')).toMatchObject({ reason: 'HasIntermediate' });
  await place.delete('Certificate', 'sub');
  for (const wait of ['6m', '1h']) await rig.sweep(wait);
  expect(await rolloverOf()).toEqual({ phase: 'Trusting', waitingFor: [`Secret ${place.namespace}/web-tls`] });
});

test("neither a tenant's refused CA nor a change to a rolled Secret's labels holds it up", async () => {
  const name = place.namespace;
  const spec = { issuerRef: { kind: 'ClusterIssuer', name } };
  await place.create('ClusterIssuer', name, { spec: { managedCA: { ...managedCA, settle: '1h' } } });
  await place.certificate('web', { ...spec, restartDependents: true });
  await place.certificate('refused', { ...spec, isCA: true });
  await rig.sweep();
  await place.workload('web');
  await place.rolledOut();
  await place.patch('ClusterIssuer', name, { spec: { managedCA: { generation: 2 } } });
  await rig.sweep('1m');
  await place.rolledOut();
  await nextSecond();
  await place.patch('Certificate', 'web', { spec: { secretTemplate: { labels: { team: 'shop' } } } });
  for (const wait of ['1m', '1m']) await rig.sweep(wait);
  expect(await rolloverOf(name, 'ClusterIssuer')).toEqual({ phase: 'Trusting', waitingFor: ['the change to settle'] });
});

test('clusters that share a CA roll over together, and one that has left is not waited for', async () => {
  const other = new Rig(await rig.world.newPlace(), {});
  const rigs = [rig, other];
  for (const each of rigs) {
    const name = each.place.namespace;
    each.clusters.push(...rigs.map(({ cluster }) => cluster.alias));
    await each.place.create('ClusterIssuer', name, { spec: { managedCA: { ...managedCA, shared: place.namespace } } });
    await each.place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name } });
    await each.sweep();
  }
  const secrets = () => Promise.all(rigs.map((each) => each.place.secret('web-tls')));
  const rollover = () => rolloverOf(place.namespace, 'ClusterIssuer');
  const [before] = await secrets();
  async function rollOver(generation, active) {
    await place.patch('ClusterIssuer', place.namespace, { spec: { managedCA: { generation } } });
    for (let round = 0; round < 6; round++)
      for (const each of active)
        await each
          .sweep('6m')
          .then(async () => active.length > 1 && expect(allTrustEachOther(await secrets())).toBe(true));
  }
  await rollOver(2, [rig]);
  expect(await rollover()).toEqual({
    phase: 'Trusting',
    waitingFor: [`the ClusterIssuer ${other.cluster.alias}/${other.place.namespace}`],
  });
  await rollOver(2, rigs);
  expect([await rollover(), allTrustEachOther([before, (await secrets())[1]])]).toEqual([undefined, false]);

  await other.place.delete('ClusterIssuer', other.place.namespace);
  await other.sweep('1m');
  await rollOver(3, [rig]);
  expect([await rollover(), allTrustEachOther(await secrets())]).toEqual([undefined, false]);
  await place.delete('ClusterIssuer', place.namespace);
  await rig.sweep('1m');
});

test("the trust bundle is in the selected namespaces, follows a rollover, and spares another's ConfigMap", async () => {
  const [later, taken] = [await rig.world.newPlace(), await rig.world.newPlace()];
  const name = place.namespace;
  const select = (where, value) =>
    where.patch('Namespace', where.namespace, { metadata: { labels: { trusts: value } } });
  await taken.create('ConfigMap', 'roots', { data: { 'ca.crt': 'theirs' } });
  for (const each of [place, taken]) await select(each, name);
  const trustBundle = { configMapName: 'roots', namespaceSelector: { matchLabels: { trusts: name } } };
  await place.create('ClusterIssuer', name, { spec: { managedCA, trustBundle } });
  await rig.sweep();
  const { caCertificate, foreignBundles } = (await place.get('ClusterIssuer', name)).status;
  expect([await bundleIn(place), await bundleIn(later), await bundleIn(taken), foreignBundles]).toEqual([
    caCertificate,
    undefined,
    'theirs',
    [taken.namespace],
  ]);

  await select(later, name);
  await select(place, null);
  await rig.sweep('1m');
  expect([await bundleIn(place), await bundleIn(later)]).toEqual([undefined, caCertificate]);

  await later.workload('client', { pod: { volumes: [{ name: 'roots', configMap: { name: 'roots' } }] } });
  await later.rolledOut();
  await place.patch('ClusterIssuer', name, { spec: { managedCA: { generation: 2 } } });
  await eventually(async () => {
    await rig.sweep('10m');
    expect((await rolloverOf(name, 'ClusterIssuer')).waitingFor).toEqual([expect.stringContaining('/client-')]);
  });
  expect((await bundleIn(later)).match(/BEGIN/g)).toHaveLength(2);
});
