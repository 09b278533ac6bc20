import { certificates } from '../../../functions/cert-manager/certificate/kind.js';
import { clusterIssuers, issuers } from '../../../functions/cert-manager/issuer/kinds.js';
import { refusalOf } from '../../../shared/engine/foreign-kind.js';

const problemIn = (kind, spec) => refusalOf(kind, { metadata: { name: 'it' }, spec })?.message;
const LEAF = { secretName: 'web', dnsNames: ['a.example'], issuerRef: { name: 'self' } };

test.each([
  { commonName: '', subject: {}, usages: [], secretTemplate: { labels: { empty: '' } }, ipAddresses: null },
  { issuerRef: { name: 'ca', kind: '', group: '' }, duration: '8760h0m0s', renewBefore: '1.5h' },
  { privateKey: { size: 8192 }, keystores: { jks: { create: false } }, renewal: { policy: 'Disabled' } },
])('a Certificate with %j is served', (spec) => expect(problemIn(certificates, { ...LEAF, ...spec })).toBeUndefined());

test.each([
  [{ dnsName: ['b.example'] }, 'spec.dnsName: Outrigger does not serve this field'],
  [{ privateKey: { curve: 'P256' } }, 'spec.privateKey.curve'],
  [{ suspend: true }, 'spec.suspend'],
  [{ dnsNames: [] }, 'needs a name'],
  ...['HTTPS://example.com/a', 'https://example.com/#', 'spiffe://example.com/{a}'].map((uri) => [
    { uris: [uri] },
    'spec.uris',
  ]),
  [{ duration: '90d' }, 'spec.duration'],
  [{ duration: '30m' }, 'at least 1h'],
  [{ duration: '24h', renewBefore: '48h' }, 'shorter than duration'],
  [{ renewBefore: '1h', renewBeforePercentage: 5 }, 'either renewBefore or'],
  [{ commonName: 'ö'.repeat(33) }, '64 bytes'],
  [{ literalSubject: 'CN=a', commonName: 'a' }, 'the whole subject'],
  [{ privateKey: { size: 1024 } }, '2048 to 8192'],
  [{ signatureAlgorithm: 'ECDSAWithSHA256' }, 'suit the RSA key'],
  [{ nameConstraints: { permitted: {} } }, 'isCA'],
  [{ secretTemplate: { annotations: { 'cert-manager.io/issuer-name': 'x' } } }, 'issuer-name is set by'],
  [{ keystores: { pkcs12: { create: true } } }, 'exactly one of'],
  [{ keystores: { pkcs12: { create: true, password: 'x', profile: 'LegacyRC2' } } }, 'legacy ciphers'],
  [{ renewal: { windows: [] } }, 'spec.renewal.windows'],
  [{ issuerRef: { name: 'pca', kind: 'AWSPCAIssuer', group: 'awspca.cert-manager.io' } }, 'no external issuer'],
])('a Certificate with %j is refused', (spec, problem) =>
  expect(problemIn(certificates, { ...LEAF, ...spec })).toContain(problem),
);

const acme = (more) => ({
  acme: { server: 'https://acme.example/directory', privateKeySecretRef: { name: 'key' }, ...more },
});

test.each([
  [
    clusterIssuers,
    acme({ solvers: [{ dns01: { route53: { region: 'eu-west-1' } } }, { http01: { ingress: { class: 'nginx' } } }] }),
    undefined,
  ],
  [clusterIssuers, acme({ solvers: [{ dns01: { cloudflare: {} } }] }), 'dns01.cloudflare'],
  [clusterIssuers, acme({ solvers: [{ dns01: { route53: { accessKeyID: 'x' } } }] }), 'route53.accessKeyID'],
  [clusterIssuers, acme({ skipTLSVerify: true }), 'caBundle'],
  [clusterIssuers, acme({ preferredChain: 'ISRG Root X1' }), 'spec.acme.preferredChain'],
  [clusterIssuers, { vault: {} }, 'spec.vault'],
  [clusterIssuers, {}, 'exactly one of'],
  [issuers, acme({}), 'Use a ClusterIssuer'],
])('issuer %#', (kind, spec, problem) =>
  expect(problemIn(kind, spec)).toEqual(problem && expect.stringContaining(problem)),
);
