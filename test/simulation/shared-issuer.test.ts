import { Place } from '../support/cluster.js';
import { Rig } from '../support/rig.js';
import { world } from '../support/worlds/current.js';

let rig, place, other;

beforeEach(async () => {
  ({ place } = rig = await Rig.create({ namespace: 'alice' }));
  other = await world().newPlace('bob');
  await other.create('Service', 'api', { spec: { clusterIP: '10.100.7.7', ports: [{ port: 443 }] } });
  await place.create('Service', 'web', { spec: { clusterIP: '10.100.7.8', ports: [{ port: 443 }] } });
});

async function ask(spec, issuer = {}) {
  await place.create('ClusterIssuer', 'alice-ca', { spec: { managedCA: { commonName: 'Shared' }, ...issuer } });
  await rig.reconcile('alice-ca', 'ClusterIssuer');
  await place.certificate('web', { issuerRef: { kind: 'ClusterIssuer', name: 'alice-ca' }, ...spec });
  await rig.reconcile('web');
  return [(await place.ready('web')).reason, (await place.secret('web-tls')) !== undefined];
}

const host = (name) => ({ dnsNames: [name] });

test.each([
  ...[
    'api.bob.svc',
    'API.Bob.svc.',
    'api.bob.svc.cluster.local',
    '*.bob.svc.cluster.local',
    'api.bob.svc.cluster',
    'api.alice.svc.bob.svc',
    '10-0-0-1.bob.pod.cluster.local',
    '*.svc',
    '*.svc.cluster.local',
    '*.cluster.local',
    'api.bob',
    'api-0.api.bob',
    '*.api.bob',
    '*.bob',
    'api.bob.serviceaccount.identity.linkerd.cluster.local',
    'kubernetes',
    'kubernetes.default',
    'kubernetes.default.svc',
    'abc.gr7.us-east-1.eks.amazonaws.com',
    'later.bob',
    'api.bob.svc.clusterset.local',
    '10-0-0-1.bob.pod',
    'abc.gr7.eks-cluster.us-east-1.api.aws',
  ].map(host),
  { commonName: 'spiffe://cluster.local/ns/bob/sa/api' },
  { commonName: 'api.bob.svc' },
  { commonName: 'system:kube-scheduler' },
  { subject: { organizations: ['system:masters'] } },
  { ipAddresses: ['10.100.7.7'] },
  { uris: ['spiffe://cluster.local/ns/bob/sa/api'] },
  { uris: ['spiffe://cluster.local/ns/alice/../%6es/bob/sa/api'] },
  { uris: ['https://api.bob.svc/'] },
  { usages: ['digital signature', 'code signing'] },
  { usages: ['any'] },
])("a ClusterIssuer with no allow refuses alice's request for %j", async (spec) =>
  expect(await ask(spec)).toEqual(['NotAllowed', false]),
);

test('it signs her own names and public ones', async () => {
  const spec = {
    dnsNames: [
      'web',
      'web.alice',
      '*.alice.svc',
      'web.alice.svc.cluster.local',
      'db-0.db.alice.svc',
      'localhost',
      'www.example.com',
      '*.example.com',
      'api.svc.example.com',
      'shop.internal',
    ],
    ipAddresses: ['10.100.7.8', '127.0.0.1'],
    uris: ['spiffe://cluster.local/ns/alice/sa/web'],
    usages: ['digital signature', 'server auth', 'client auth'],
  };
  expect(await ask(spec)).toEqual(['Valid', true]);
});

test.each([
  ['example.dev', ['Valid', true]],
  ['api.dev', ['NotAllowed', false]],
])('beside a namespace that is called dev, only its Services are refused: %s', async (name, outcome) => {
  await (await world().newPlace('dev')).create('Service', 'api', { spec: { ports: [{ port: 443 }] } });
  expect(await ask(host(name))).toEqual(outcome);
});

test("the namespace default does not get the API server's address", async () => {
  ({ place } = rig = new Rig(new Place(place.state, place.alias, 'default'), {}));
  await place.create('Service', 'kubernetes', { spec: { clusterIP: '10.100.0.1', ports: [{ port: 443 }] } });
  expect(await ask({ ipAddresses: ['10.100.0.1'] })).toEqual(['NotAllowed', false]);
});

test('allow takes the place of those defaults', async () =>
  expect(await ask(host('api.bob.svc'), { allow: { dnsNames: ['*.bob.svc'] } })).toEqual(['Valid', true]));
