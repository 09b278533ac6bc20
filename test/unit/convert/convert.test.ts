import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { convert } from '../../../cli/convert/convert.js';
import { asDocuments } from '../../../cli/yaml.js';
import { parseManifests } from '../../../shared/manifests/parse.js';

const EXAMPLE = readFileSync('examples/convert/before.yaml', 'utf8');
const run = (input) => spawnSync(process.execPath, ['dist/cli/main.js', 'convert', '-'], { input, encoding: 'utf8' });
const documentsIn = (text) => parseAllDocuments(text).map((each) => each.toJS());
const adopt = { 'outrigger.dev/adopt': 'true' };

test('the example becomes these, and what is lost is named', () => {
  const { status, stdout, stderr } = run(EXAMPLE);
  expect([status, stderr.match(/lost: .*/g)]).toEqual([
    2,
    [expect.stringContaining('spec.acme.solvers[0].http01: the solver is kept, but it is answered by DNS-01')],
  ]);
  expect(documentsIn(stdout)).toMatchObject([
    {
      kind: 'ClusterIssuer',
      spec: { acme: { solvers: [{ http01: {} }, { selector: { dnsZones: ['example.com'] } }] } },
    },
    { kind: 'Certificate', metadata: { annotations: adopt }, spec: documentsIn(EXAMPLE)[1].spec },
    {
      kind: 'ManagedSecret',
      metadata: { name: 'db', namespace: 'shop', annotations: adopt },
      spec: {
        secretName: 'db',
        sources: [{ secretId: 'prod/shop/db', keys: [{ from: 'username', to: 'user' }, { from: 'password' }] }],
      },
    },
    {
      kind: 'BackupSchedule',
      metadata: { namespace: 'outrigger-system' },
      spec: {
        schedule: '0 2 * * *',
        timeZone: 'Europe/Berlin',
        template: { includedNamespaces: ['shop'], ttl: '720h' },
      },
    },
  ]);
});

test.each([
  ['UTF-16 with CRLF', Buffer.from(`\uFEFF${EXAMPLE.replaceAll('\n', '\r\n')}`, 'utf16le')],
  [
    'a List from the cluster',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'List',
      items: documentsIn(EXAMPLE).map((each) => ({ ...each, status: {}, metadata: { ...each.metadata, uid: '1' } })),
    }),
  ],
])('%s gives the same', (_, input) => expect(run(input).stdout).toBe(run(EXAMPLE).stdout));

test('YAML is read as kubectl reads it, where a bare "yes" is true', () => {
  const { stdout } = run(EXAMPLE.replace('  secretName: web-tls', '  isCA: yes\n$&'));
  expect(documentsIn(stdout)[1].spec.isCA).toBe(true);
});

test.each([
  ['', 'holds no manifest'],
  ['a: [', 'is not valid YAML'],
  ['replicas: 3', 'The standard input, line 1: This has no apiVersion'],
  ['#'.repeat(9 * 2 ** 20), 'larger than 8 MiB'],
])('bad input %# is refused, and nothing is written', (input, cause) =>
  expect(run(input)).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(cause) }),
);

const manifestOf = (type, spec, annotations) => {
  const [kind, group] = type.split(/\.(.*)/);
  return {
    apiVersion: `${group}/v1`,
    kind,
    metadata: { name: 'it', namespace: 'shop', annotations },
    spec: parse(spec),
  };
};
const CERTIFICATE = 'secretName: s, dnsNames: [a.test], issuerRef: {name: i';
const FROM = 'data: [{secretKey: k, remoteRef: {key: s';

test.each([
  ['Certificate.cert-manager.io', `{${CERTIFICATE}}, keystores: {jks: {create: true}}}`, 'spec.keystores.jks', true],
  ['Certificate.cert-manager.io', `{${CERTIFICATE}}, privateKey: {novel: 1}}`, 'spec.privateKey.novel', true],
  ['Certificate.cert-manager.io', `{${CERTIFICATE}, group: cas-issuer.jetstack.io}}`, 'cas-issuer.jetstack.io', false],
  ['Issuer.cert-manager.io', '{vault: {}}', 'of the type vault', false],
  [
    'Issuer.cert-manager.io',
    '{acme: {server: "https://a.test", solvers: [{dns01: {cloudflare: {}}}]}}',
    'cloudflare',
    false,
  ],
  [
    'Issuer.cert-manager.io',
    '{acme: {server: "https://a.test", solvers: [{dns01: {route53: {accessKeyID: k}}}]}}',
    'route53.accessKeyID',
    true,
  ],
  ['ExternalSecret.external-secrets.io', '{dataFrom: [{find: {name: {regexp: a}}}]}', 'spec.dataFrom[0].find', false],
  ['ExternalSecret.external-secrets.io', `{${FROM}, decodingStrategy: Base64}}]}`, 'decodingStrategy', false],
  [
    'ExternalSecret.external-secrets.io',
    `{${FROM}}}], target: {template: {data: {a: "{{ .k | upper }}"}}}}`,
    'upper',
    false,
  ],
  ['ExternalSecret.external-secrets.io', `{${FROM}}}], refreshInterval: "0"}`, 'refreshInterval', true],
  ['ExternalSecret.external-secrets.io', `{${FROM}, property: "users.#.name"}}]}`, 'is a query', false],
  ['ExternalSecret.external-secrets.io', `{${FROM}}}], dataFrom: [{extract: {key: t}}]}`, 'overrides', true],
  ['PushSecret.external-secrets.io', '{}', 'no such kind', false],
  [
    'Schedule.velero.io',
    '{schedule: "@every 6h", template: {defaultVolumesToFsBackup: true}}',
    'no files are copied',
    true,
  ],
  ['Schedule.velero.io', '{schedule: "@every 7h"}', 'no five-field form', false],
])('%s %s names %s', (type, spec, loss, isConverted) => {
  const [{ manifest, losses }] = convert([manifestOf(type, spec)]);
  expect([losses.join('\n'), manifest !== undefined]).toEqual([expect.stringContaining(loss), isConverted]);
});

test("an Ingress's annotations follow an Issuer that has to become a ClusterIssuer", () => {
  const annotations = { 'cert-manager.io/issuer': 'it', 'cert-manager.io/duration': '24h', team: 'shop' };
  const acme = '{acme: {server: "https://a.test", solvers: [{dns01: {route53: {}}}]}}';
  const [ingress, issuer] = convert([
    manifestOf('Ingress.networking.k8s.io', '{}', annotations),
    manifestOf('Issuer.cert-manager.io', acme),
  ]);
  expect([issuer.manifest.kind, ingress.manifest.metadata.annotations]).toEqual([
    'ClusterIssuer',
    { team: 'shop', 'outrigger.dev/cluster-issuer': 'it', 'outrigger.dev/duration': '24h', ...adopt },
  ]);
});

test('two Issuers that would become one ClusterIssuer are refused', () => {
  const issuer = manifestOf('AWSPCAIssuer.awspca.cert-manager.io', '{arn: a}');
  const results = convert([issuer, { ...issuer, metadata: { name: 'it', namespace: 'other' } }]);
  expect(results.map(({ losses }) => losses)).toEqual(Array(2).fill([expect.stringContaining('of the same name')]));
});

test("an ExternalSecret's labels go on its Secret, as they did", () => {
  const given = manifestOf('ExternalSecret.external-secrets.io', `{${FROM}}}]}`);
  const labels = { 'argocd.argoproj.io/secret-type': 'repository' };
  const [{ manifest }] = convert([{ ...given, metadata: { ...given.metadata, labels } }]);
  expect(manifest.spec.secretTemplate).toEqual({ labels });
});

test.each(['on', '0755', '0o755', '1e3', '1_000'])('the text %s is still text when kubectl reads it', (value) => {
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: { value }, count: 8 };
  expect(parseManifests(asDocuments([manifest]))[0].manifest).toEqual(manifest);
});

const annotated = (key) => ({ metadata: { name: 'a', annotations: { [key]: 'true' } } });
const mounting = (driver) => ({ spec: { volumes: [{ name: 'tls', csi: { driver } }] } });

test.each([
  [
    'admissionregistration.k8s.io/v1',
    'ValidatingWebhookConfiguration',
    annotated('cert-manager.io/inject-ca-from'),
    /injects no CA/,
  ],
  ['apiregistration.k8s.io/v1', 'APIService', annotated('cert-manager.io/inject-ca-from-secret'), /injects no CA/],
  ['v1', 'Secret', annotated('cert-manager.io/allow-direct-injection'), /injects no CA/],
  [
    'example.com/v1',
    'Thing',
    { spec: { target: { template: annotated('reloader.stakater.com/match') } } },
    /restartDependents/,
  ],
  ['autoscaling.k8s.io/v1', 'VerticalPodAutoscaler', { spec: {} }, /write a Rightsizer/],
  ['apps/v1', 'Deployment', annotated('reloader.stakater.com/auto'), /restartDependents/],
  [
    'apps/v1',
    'StatefulSet',
    { spec: { template: annotated('configmap.reloader.stakater.com/reload') } },
    /restartDependents/,
  ],
  [
    'batch/v1',
    'CronJob',
    { spec: { jobTemplate: { spec: { template: mounting('csi.cert-manager.io') } } } },
    /no CSI driver/,
  ],
])('what a %s %s needs of an operator that goes is lost', (apiVersion, kind, fields, loss) =>
  expect(convert([{ apiVersion, kind, metadata: { name: 'a' }, ...fields }])).toMatchObject([
    { losses: [expect.stringMatching(loss)] },
  ]),
);

test('a workload that needs none of them loses nothing', () => {
  const spec = { template: { ...annotated('example.com/reload'), ...mounting('ebs.csi.aws.com') } };
  expect(convert([{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'a' }, spec }])[0].losses).toEqual([]);
});
