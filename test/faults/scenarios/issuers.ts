import { AcmeServer } from '../../support/acme-server.js';
import { base64 } from '../../support/cluster.js';
import { checkPair } from '../../support/invariants.js';
import { ingressOf } from '../../support/routes.js';
import { createPrivateCA } from '../../support/stand-ins.js';
import { allTrustEachOther, rootsIn } from '../../support/trust.js';
import { createZone } from '../../support/zone.js';

const issuerRefOf = ({ namespace }) => ({ kind: 'ClusterIssuer', name: namespace });

const ordering = {
  /** Once there has been a certificate, there always is one, with its key. */
  async invariants(run) {
    const secret = await run.place.secret('web-tls');
    if (secret || run.things.certificates) run.saw('certificates', checkPair(secret).serialNumber);
  },
  async endState({ place, zone }) {
    const secrets = (await place.list('Secret')).map(({ metadata }) => metadata.name);
    return { ready: (await place.ready('web')).status, secrets, records: await zone?.records() };
  },
};

async function shareARoot({ place }) {
  const { namespace } = place;
  const managedCA = { commonName: 'Root', shared: namespace, settle: '1s' };
  const trustBundle = {
    configMapName: 'roots',
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
  };
  await place.create('ClusterIssuer', namespace, { spec: { managedCA, trustBundle } });
  await place.certificate('web', { issuerRef: issuerRefOf(place) });
  const annotations = { 'outrigger.dev/cluster-issuer': namespace, 'outrigger.dev/private-key-algorithm': 'ECDSA' };
  await place.apply(ingressOf('edge', annotations, ['a.example.com'], 'edge-tls'));
}

const sharing = {
  /** At every moment each would accept each, also one that has only the bundle. */
  async invariants(run) {
    const { place } = run;
    const [secrets, roots] = [await place.list('Secret'), await place.get('ConfigMap', 'roots')];
    if (secrets.length === 0) return;
    if (roots || run.things.bundles) {
      run.saw('bundles', roots.metadata.name);
      const bundle = { data: { ...secrets[0].data, 'ca.crt': base64(roots.data['ca.crt']) } };
      expect(allTrustEachOther([...secrets, bundle])).toBe(true);
    }
    for (const secret of secrets) run.saw('certificates', checkPair(secret).serialNumber);
    const { privateKey, next } = await run.rig.keyStore.read(run.rig.keyStore.idOf('', {}, place.namespace));
    for (const key of [privateKey, next?.privateKey]) run.saw('root keys', key);
  },
  endState: async ({ place }) => (await place.list('Secret')).map((secret) => rootsIn(secret).length),
};

async function serveAcme(run) {
  run.zone = await createZone(`${run.place.namespace}.example.com`);
  run.acme = await AcmeServer.inProcess(run.zone, run.rig.clock);
  run.rig.reachAcme = (exchange) => run.acme.exchange(exchange);
}

async function orderFromAcme({ place, acme, zone }) {
  await place.create('ClusterIssuer', place.namespace, { spec: { acme: acme.spec } });
  await place.certificate('web', { issuerRef: issuerRefOf(place), dnsNames: [`*.${zone.name}`] });
}

export const SCENARIOS = {
  'an ACME order': {
    ...ordering,
    setUp: serveAcme,
    stages: [orderFromAcme],
    // An order that was left has its records removed by a background task.
    afterwards: (run) => (run.rig.pass('3h'), run.settle()),
  },

  'an ACME order whose Certificate is deleted': {
    setUp: serveAcme,
    stages: [orderFromAcme, ({ rig }) => rig.pass('3h')],
    /** The user deletes the Certificate as soon as its proof is in the zone. */
    async invariants(run) {
      if (run.things.proofs || (await run.zone.records()).length === 0) return;
      run.saw('proofs', 'published');
      await run.place.delete('Certificate', 'web');
    },
    afterwards: (run) => (run.rig.pass('3h'), run.settle()),
    // If the table is lost as well as the Certificate, nothing knows of the record. The guide to StateLost says so.
    endState: ({ zone, hasLostTable }) => (hasLostTable ? [] : zone.records()),
  },

  'a renewal at Private CA': {
    ...ordering,
    /** Private CA bills each certificate, also one that never reaches the Secret. */
    async invariants(run) {
      await ordering.invariants(run);
      const uid = (await run.place.get('Certificate', 'web'))?.metadata.uid;
      run.firstUid ??= uid;
      if (uid === run.firstUid && !run.hasLostTable) expect(run.tokens.size).toBeLessThanOrEqual(2);
    },
    async setUp(run) {
      const { rig, place } = run;
      run.tokens = new Set();
      rig.interceptPrivateCA = ({ Csr, IdempotencyToken = Symbol() }) => Csr && run.tokens.add(IdempotencyToken);
      await place.create('ClusterIssuer', place.namespace, {
        spec: { awsPrivateCA: await createPrivateCA(rig.privateCA) },
      });
      await place.certificate('web', { issuerRef: issuerRefOf(place) });
    },
    stages: [({ rig }) => rig.pass('61d')],
    afterwards: (run) => (run.rig.pass('10m'), run.settle()),
  },

  'a shared root that is made, with a bundle and an Ingress, and is deleted': {
    ...sharing,
    stages: [shareARoot, ({ place }) => place.delete('ClusterIssuer', place.namespace)],
  },

  'a rollover of a shared root': {
    ...sharing,
    setUp: shareARoot,
    stages: [({ place }) => place.patch('ClusterIssuer', place.namespace, { spec: { managedCA: { generation: 2 } } })],
  },
};
