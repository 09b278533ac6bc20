import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { jsonReply, listen, serving } from '../../sandbox/host/network.js';
import { encodeKey, generateKey } from '../../functions/certificates/x509/keys.js';
import { secretText } from '../../shared/kube/builtins.js';
import { AcmeServer } from '../support/acme-server.js';
import { BackupsRig } from '../support/backups-rig.js';
import { CanaryRig, GOOD, READY } from '../support/canary-rig.js';
import { offlineCli } from '../support/offline-cli.js';
import { checkPair } from '../support/invariants.js';
import { Rig } from '../support/rig.js';
import { RightsizingRig } from '../support/rightsizing-rig.js';
import { SecretsRig } from '../support/secrets-rig.js';
import { createPrivateCA } from '../support/stand-ins.js';
import { setImage } from '../support/web.js';
import { createZone } from '../support/zone.js';

// The examples that name something of the reader's own. The others are applied as they are, in test/e2e/bundles.

let rig, place;

/** With what a reader would put in place of the example's names and addresses. */
function applyText(text, replacements) {
  for (const [theirs, ours] of replacements) {
    expect(text).toMatch(theirs);
    text = text.replaceAll(theirs, ours);
  }
  return place.kubectl('apply -f -', text);
}
const apply = (path, replacements) => applyText(readFileSync(`examples/${path}`, 'utf8'), replacements);

describe('issuers', () => {
  let name;
  beforeEach(async () => {
    ({ place } = rig = await Rig.create());
    name = place.namespace;
  });

  /** Orders the host, and beside it the same host of another namespace. */
  async function expectToIssueOnly(host) {
    const issuerRef = { kind: 'ClusterIssuer', name };
    await rig.reconcile(name, 'ClusterIssuer');
    await place.certificate('own', { issuerRef, dnsNames: [host] });
    await place.certificate('other', { issuerRef, dnsNames: [host.replace(name, 'bank')] });
    for (let steps = 0; steps < 5; steps++) await rig.sweep('5s');
    const leaf = checkPair(await place.secret('own-tls'));
    expect([leaf.checkHost(host), (await place.ready('other')).reason]).toEqual([host, 'NotAllowed']);
    return leaf;
  }

  test('acme.yaml gives a namespace the names under its own', async () => {
    const zone = await createZone(`${name}.example.com`);
    const acme = await AcmeServer.start(zone, rig.clock);
    try {
      await apply('issuers/acme.yaml', [
        ['name: letsencrypt', `name: ${name}`],
        [/server: .*/g, `server: ${acme.spec.server}\n    caBundle: ${acme.spec.caBundle}`],
      ]);
      await expectToIssueOnly(`www.${zone.name}`);
    } finally {
      acme.stop();
    }
  });

  test("private-ca.yaml gives a namespace its Services' names, and the root to trust them by", async () => {
    const onlyHere = `namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ${name} } }`;
    await apply('issuers/private-ca.yaml', [
      ['{ name: corporate }', `{ name: ${name} }`],
      [/arn:aws:.*/g, (await createPrivateCA(rig.privateCA)).arn],
      ['corporate-roots', `corporate-roots, ${onlyHere}`],
    ]);
    const leaf = await expectToIssueOnly(`web.${name}.svc`);
    const { data } = await place.get('ConfigMap', 'corporate-roots');
    expect(leaf.verify(new X509Certificate(data['ca.crt']).publicKey)).toBe(true);
  });
});

describe('what convert makes of convert/before.yaml', () => {
  let manifests;
  beforeAll(
    async () => (manifests = (await offlineCli(['convert', 'examples/convert/before.yaml'])).stdout.split('---\n')),
  );
  const applyKind = (kind, ...replacements) =>
    applyText(
      manifests.find((text) => text.includes(`\nkind: ${kind}\n`)),
      replacements,
    );

  test("orders the certificate with cert-manager's account", async () => {
    ({ place } = rig = await Rig.create());
    const name = place.namespace;
    const zone = await createZone(`${name}.example.com`);
    const acme = await AcmeServer.start(zone, rig.clock);
    const key = await generateKey({ algorithm: 'ECDSA', size: 256 });
    const account = { metadata: { namespace: 'outrigger-system' }, stringData: { 'tls.key': encodeKey(key) } };
    await place.create('Secret', `${name}-account`, account);
    try {
      await applyKind(
        'ClusterIssuer',
        [/server: .*/g, `server: ${acme.spec.server}\n    caBundle: ${acme.spec.caBundle}`],
        ['letsencrypt', name],
      );
      await rig.reconcile(name, 'ClusterIssuer');
      await applyKind('Certificate', ['letsencrypt', name], ['shop', name]);
      for (let steps = 0; steps < 5; steps++) await rig.sweep('5s');
      expect(checkPair(await place.secret('web-tls')).subjectAltName).toBe(`DNS:*.${zone.name}`);
      expect([...acme.accounts.values()]).toMatchObject([{ x: key.export({ format: 'jwk' }).x }]);
    } finally {
      acme.stop();
      await place.kubectl(`delete secret ${name}-account -n outrigger-system`);
    }
  });

  test('fills the template from the secret', async () => {
    ({ place } = rig = await SecretsRig.create());
    await rig.store(rig.id('db'), JSON.stringify({ username: 'app', password: 'p@ss/word' }));
    await applyKind(
      'ManagedSecret',
      ['prod/shop/db', rig.id('db')],
      ['namespace: shop', `namespace: ${place.namespace}`],
    );
    await rig.reconcile('db');
    expect(secretText(await place.secret('db'), 'url')).toBe('postgres://app:p%40ss%2Fword@db');
  });

  test('backs the namespace up at two in Berlin', async () => {
    ({ place } = rig = await BackupsRig.ofThePlatform());
    try {
      await applyKind('BackupSchedule', ['shop', rig.tenant.namespace]);
      await rig.reconcile('nightly', 'BackupSchedule');
      await rig.sweep('1h');
      await rig.sweep('0s');
      expect(await rig.end('Backup', 'nightly-20300101010000')).toMatchObject({ phase: 'Completed' });
    } finally {
      await rig.dismiss();
    }
  });
});

describe('canaries', () => {
  beforeEach(async () => ({ place } = rig = await CanaryRig.create()));
  afterEach(() => rig.forgetAll());

  /** The rig releases the workload "web". */
  async function hold(path, workload) {
    await apply(path, [
      ['shop', place.namespace],
      [workload, 'web'],
    ]);
    await place.rolledOut();
    await rig.reach(READY);
  }

  test('deployment.yaml releases its ConfigMap, and takes it back on the alarm', async () => {
    await rig.alarm('web-errors', 'OK');
    await hold('canaries/deployment.yaml', 'cart');
    const themesOf = async () => {
      const traffic = Object.entries(await rig.traffic(({ spec }) => spec.containers[0].envFrom[0].configMapRef.name));
      const themeIn = async (name) => (await place.get('ConfigMap', name)).data.THEME;
      return Object.fromEntries(await Promise.all(traffic.map(async ([name, share]) => [await themeIn(name), share])));
    };
    await place.patch('ConfigMap', 'web', { data: { THEME: 'dark' } });
    await rig.reach({ weight: 20 });
    expect(await themesOf()).toEqual({ light: 80, dark: 20 });
    await rig.alarm('web-errors', 'ALARM');
    await rig.reach({ phase: 'RolledBack' });
    expect(await themesOf()).toEqual({ light: 100 });
  });

  test.each([
    [0.25, 'Promoted', 'app:2'],
    [0.35, 'RolledBack', 'app:1'],
  ])('routers.yaml finds a p95 of %d s in its own histogram, and ends %s', async (seconds, phase, image) => {
    await rig.deployment('httpRoute');
    const [stable] = await place.list('ReplicaSet');
    const answerTo = (query) => {
      if (!/\bhttp_request_duration_seconds_(count|bucket)\{.*",code=~/.test(query)) return [];
      if (query.startsWith('histogram_quantile')) return [query.includes(stable.metadata.name) ? 0.1 : seconds];
      return [query.includes('"5.."') ? 0 : 5000];
    };
    const server = createServer(
      serving(({ url }) => {
        const result = answerTo(url.searchParams.get('query')).map((value) => ({ value: [0, String(value)] }));
        return jsonReply({ data: { resultType: 'vector', result } });
      }),
    );
    rig.cluster.prometheus = `http://127.0.0.1:${await listen(server)}`;
    try {
      await hold('canaries/routers.yaml', 'search');
      await setImage(place, 'app:2');
      await rig.reach({ phase });
      expect(await rig.traffic()).toEqual({ [image]: 100 });
      expect((await rig.status()).steps[0]).toContain(`p95 is ${seconds * 1000} ms (stable 100 ms, limit 300 ms)`);
    } finally {
      server.close().closeAllConnections();
    }
  });

  test('routers.yaml switches an ALB only after an approval', async () => {
    await rig.deployment('ingress');
    await hold('canaries/routers.yaml', 'payments');
    const values = { RequestCount: GOOD.requests, HTTPCode_Target_5XX_Count: 0, TargetResponseTime: GOOD.p95 / 1000 };
    rig.beforeStep = () =>
      Object.values(rig.groups).forEach(({ dimensions }) => rig.put('AWS/ApplicationELB', dimensions, values));
    await setImage(place, 'app:2');
    await rig.reach({ plan: { state: 'AwaitingApproval' } });
    expect(await rig.traffic()).toEqual({ 'app:1': 100 });
    await rig.api('approve', { plan: (await rig.status()).plan.id });
    await rig.reach({ phase: 'Promoted' });
    expect(await rig.traffic()).toEqual({ 'app:2': 100 });
  });
});

describe('rightsizing', () => {
  beforeEach(async () => ({ place } = rig = await RightsizingRig.withNodeGroup()));
  afterEach(() => rig.dismiss());

  test('node-group.yaml removes an idle node only after an approval', async () => {
    await rig.tenantPods('app', 3, { cpu: '500m', memory: '1Gi' });
    await rig.tenant.rolledOut();
    await apply('rightsizing/node-group.yaml', [['name: workers', `name: ${rig.group}`]]);
    await rig.reconcile(rig.name);
    await rig.sweep('25h');
    await rig.reach(/^AwaitingApproval/);
    expect((await rig.nodes()).map(({ spec }) => spec.unschedulable)).toEqual([undefined, undefined, undefined]);
    await rig.api('approve', { plan: (await rig.status()).plan.id });
    await rig.seeThrough();
    expect(await rig.nodes()).toHaveLength(2);
  });
});
