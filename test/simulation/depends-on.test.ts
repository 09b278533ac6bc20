import { Place } from '../support/cluster.js';
import { conditionOf } from '../support/invariants.js';
import { Rig } from '../support/rig.js';

let rig, place;

beforeEach(async () => {
  rig = await Rig.create();
  place = rig.place;
  await place.issuer();
});

const on = (...names) => ({ dependsOn: names.map((name) => ({ kind: 'Certificate', name })) });

test('a resource changes nothing until what it depends on is Ready, and then goes on with no sweep', async () => {
  await place.certificate('web', on('db'));
  await rig.reconcile('web');
  expect(await place.ready('web')).toMatchObject({
    reason: 'DependencyNotReady',
    message: expect.stringContaining('Certificate db, which does not exist'),
  });
  await place.certificate('db', { issuerRef: { name: 'late' } });
  await rig.reconcile('db');
  expect([(await place.ready('web')).message, await place.secret('web-tls')]).toEqual([
    expect.stringContaining('is not Ready'),
    undefined,
  ]);

  await place.issuer('late');
  await rig.reconcile('late', 'Issuer');
  expect(await place.ready('web')).toMatchObject({ status: 'True' });
});

test('a cycle is reported on each of its members, even when all were Ready, and heals', async () => {
  for (const [name, spec] of Object.entries({
    a: on('b'),
    b: on('c'),
    c: {},
    outside: on('a'),
    selfish: on('selfish'),
  }))
    await place.certificate(name, spec);
  await rig.sweep();
  expect((await place.ready('selfish')).message).toContain('Certificate selfish → Certificate selfish');
  await place.patch('Certificate', 'c', { spec: on('a') });
  await rig.reconcile('c');

  expect(conditionOf(await place.get('Certificate', 'a'), 'Stalled').message).toContain(
    'Certificate a → Certificate b → Certificate c → Certificate a',
  );
  const reasons = () => Promise.all(['b', 'c', 'outside'].map(async (name) => (await place.ready(name)).reason));
  expect(await reasons()).toEqual(['DependencyCycle', 'DependencyCycle', 'DependencyNotReady']);
  await place.patch('Certificate', 'c', { spec: { dependsOn: null } });
  await rig.reconcile('c');
  expect(await reasons()).toEqual(['Valid', 'Valid', 'Valid']);
});

test.each([
  [{ kind: 'Deployment', name: 'x' }, 'Use one of: Certificate, Issuer, ClusterIssuer'],
  [{ kind: 'Certificate', name: 'x', namespace: 'default' }, 'Only a resource in outrigger-system'],
])('%j is refused', async (dependency, remedy) => {
  await place.certificate('web', { dependsOn: [dependency] });
  await rig.reconcile('web');
  expect(await place.ready('web')).toMatchObject({
    reason: 'InvalidDependency',
    message: expect.stringContaining(remedy),
  });
});

test("the platform team's resources may depend across namespaces", async () => {
  const system = new Place(place.state, place.alias, 'outrigger-system');
  const { namespace } = place;
  await system.issuer(namespace, { selfSigned: {}, dependsOn: [{ kind: 'Issuer', namespace, name: 'self' }] });
  await rig.sweep();
  expect(await system.ready(namespace, 'Issuer')).toMatchObject({ status: 'True' });
  await system.delete('Issuer', namespace);
  system.connection.close();
});
