import { configMaps } from '../../shared/kube/builtins.js';
import { CanaryRig } from '../support/canary-rig.js';
import { checkPair } from '../support/invariants.js';
import { Rig } from '../support/rig.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';
import { ingressOf } from '../support/routes.js';

// What rests on the API server's own work: server-side apply, strategic merges, schemas and defaults.

let rig, place;

test('lists are paged, and server-side apply removes what it stops naming', async () => {
  ({ place } = await Rig.create());
  for (const name of ['a', 'b', 'c', 'd', 'e'])
    await place.create('ConfigMap', name, { metadata: { labels: { paged: 'yes' } } });
  const pages = [];
  for await (const { items } of place.kube.metadataPages(configMaps, {
    namespace: place.namespace,
    labelSelector: 'paged',
    pageSize: 2,
  })) {
    pages.push(items.map(({ metadata }) => metadata.name).join(''));
  }
  expect(pages).toEqual(['ab', 'cd', 'e']);

  await place.kube.apply(configMaps, place.manifest('ConfigMap', 'f', { data: { x: '1', y: '2' } }));
  expect((await place.kube.apply(configMaps, place.manifest('ConfigMap', 'f', { data: { x: '1' } }))).data).toEqual({
    x: '1',
  });
});

test('under a Canary, a GitOps tool keeps its Deployment, and a pin that its apply takes off a Service is soon back', async () => {
  ({ place } = rig = await CanaryRig.create());
  const spec = await rig.deployment('httpRoute');
  const { selector, template } = (await place.get('Deployment', 'web')).spec;
  template.spec.containers[0].image = 'app:2';
  const items = [
    place.manifest('Deployment', 'web', { spec: { selector, template } }),
    place.manifest('Service', 'web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } }),
  ];
  const sync = () => Promise.all(items.map((item) => place.apply(item, 'flux')));
  await rig.canary(spec, { stepWeights: [20] });
  const history = rig.watchTraffic();
  await sync();
  await rig.reach({ weight: 20 });
  await sync();
  await rig.sweep('15s');
  expect(await rig.traffic()).toEqual({ 'app:1': 80, 'app:2': 20 });
  await rig.reach({ phase: 'Promoted' });
  expect([(await place.get('Deployment', 'web')).spec.template, history.filter(({ lost }) => lost)]).toEqual([
    template,
    [],
  ]);
});

test("a mistake in an Ingress, or someone's own Certificate, is named by the issuer and stops no other", async () => {
  ({ place } = rig = await Rig.create());
  await place.issuer();
  const annotations = { 'outrigger.dev/issuer': 'self', 'outrigger.dev/private-key-algorithm': 'ECDSA' };
  const { spec } = await place.certificate('mine');
  await place.apply(
    ingressOf('typo', { ...annotations, 'outrigger.dev/duration': 'a year' }, ['a.example.com'], 'typo'),
  );
  await place.apply(ingressOf('rival', annotations, ['a.example.com'], 'mine'));
  await place.apply(ingressOf('good', annotations, ['a.example.com']));
  await rig.sweep();
  expect((await place.get('Issuer', 'self')).status.routeProblems).toEqual([
    expect.stringMatching(/^Ingress .*\/rival: .*already exists/),
    expect.stringMatching(/^Ingress .*\/typo: .*must be a number and a unit/),
  ]);
  expect([
    (await place.ready('self', 'Issuer')).status,
    checkPair(await place.secret('web-tls')).subjectAltName,
    (await place.get('Certificate', 'mine')).spec,
  ]).toEqual(['True', 'DNS:a.example.com', spec]);
});

describe('a Rightsizer', () => {
  const requests = { cpu: '1', memory: '2Gi' };
  beforeEach(async () => {
    ({ place } = rig = await RightsizingRig.create());
    rig.use('150m', '400Mi');
  });

  test('gives its advice as a patch that kubectl takes', async () => {
    await rig.web({ requests, limits: { memory: '4Gi' } });
    await rig.rightsizer({ mode: 'Recommend' });
    await place.kubectl(['patch', 'deployment/web', '-n', place.namespace, '-p', (await rig.status()).patch]);
    expect(await rig.size()).toEqual({ requests: { cpu: '168m', memory: '440Mi' }, limits: { memory: '880Mi' } });
  });

  test("is held by a LimitRange's maximum, while its minimum and its default are followed", async () => {
    const limits = [{ type: 'Container', min: { cpu: '200m' }, max: { memory: '4Gi' } }];
    await place.create('LimitRange', 'team', { spec: { limits } });
    await rig.web({ requests });
    await rig.rightsizer({ mode: 'Recommend' });
    expect((await rig.status()).containers).toMatchObject([{ requests: { cpu: '200m' }, limits: { memory: '880Mi' } }]);

    rig.use('150m', '5Gi', { since: '0s' });
    rig.pass('1h');
    await place.patch('Rightsizer', 'web', { spec: { mode: 'Apply' } });
    await rig.reconcile('web');
    expect(await rig.ready()).toMatchObject({
      reason: 'BeyondLimitRange',
      message: expect.stringMatching(/LimitRange team allows at most 4Gi of memory/),
    });
    expect([await rig.size(), (await rig.status()).plan]).toEqual([{ requests }, undefined]);
  });
});
