import { AcmeServer } from '../support/acme-server.js';
import { base64 } from '../support/cluster.js';
import { checkPair } from '../support/invariants.js';
import { vault } from '../support/rig.js';
import { ingressOf } from '../support/routes.js';
import { awsConfig } from '../support/shared-sandbox.js';
import { createPrivateCA } from '../support/stand-ins.js';
import { allTrustEachOther, rootsIn } from '../support/trust.js';
import { createZone } from '../support/zone.js';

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

export const SCENARIOS = {
  'an ACME order': {
    ...ordering,
    async setUp(run) {
      run.zone = await createZone(awsConfig(), `${run.place.namespace}.example.com`);
      run.acme = await AcmeServer.start(run.zone, run.rig.clock);
    },
    stages: [
      async ({ place, acme, zone }) => {
        await place.create('ClusterIssuer', place.namespace, { spec: { acme: acme.spec } });
        await place.certificate('web', { issuerRef: issuerRefOf(place), dnsNames: [`*.${zone.name}`] });
      },
    ],
    // An order that was left has its records removed by a chore.
    afterwards: (run) => (run.rig.pass('3h'), run.settle()),
    tearDown: ({ acme }) => acme.stop(),
  },

  'a renewal at Private CA': {
    ...ordering,
    async setUp({ rig, place }) {
      await place.create('ClusterIssuer', place.namespace, {
        spec: { awsPrivateCA: await createPrivateCA(rig.privateCA) },
      });
      await place.certificate('web', { issuerRef: issuerRefOf(place) });
    },
    stages: [({ rig }) => rig.pass('61d')],
    afterwards: (run) => (run.rig.pass('10m'), run.settle()),
  },

  'a rollover of a shared root, with a bundle and an Ingress': {
    async setUp({ place }) {
      const { namespace } = place;
      const managedCA = { commonName: 'Root', shared: namespace, settle: '1s' };
      const trustBundle = {
        configMapName: 'roots',
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      };
      await place.create('ClusterIssuer', namespace, { spec: { managedCA, trustBundle } });
      await place.certificate('web', { issuerRef: issuerRefOf(place) });
      const annotations = { 'outrigger.dev/cluster-issuer': namespace, 'outrigger.dev/private-key-algorithm': 'ECDSA' };
      await place.kubectl(
        `create -n ${namespace} -f -`,
        JSON.stringify(ingressOf('edge', annotations, ['a.example.com'], 'edge-tls')),
      );
    },
    stages: [({ place }) => place.patch('ClusterIssuer', place.namespace, { spec: { managedCA: { generation: 2 } } })],
    afterwards: (run) => run.place.delete('ClusterIssuer', run.place.namespace).then(() => run.settle()),
    /** At every moment each would accept each, also one that has only the bundle. */
    async invariants(run) {
      const { place } = run;
      const secrets = await place.list('Secret');
      const bundle = {
        data: { ...secrets[0].data, 'ca.crt': base64((await place.get('ConfigMap', 'roots')).data['ca.crt']) },
      };
      expect(allTrustEachOther([...secrets, bundle])).toBe(true);
      for (const secret of secrets) run.saw('certificates', checkPair(secret).serialNumber);
      const { privateKey, next } = await vault.read(vault.idOf('', {}, place.namespace));
      for (const key of [privateKey, next?.privateKey]) run.saw('root keys', key);
    },
    endState: async ({ place }) => (await place.list('Secret')).map((secret) => rootsIn(secret).length),
  },
};
