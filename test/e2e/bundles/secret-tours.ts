import { CreateRoleCommand, IAMClient, PutRolePolicyCommand } from '@aws-sdk/client-iam';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { arnOf } from '../../../sandbox/aws/account.js';
import { secretText } from '../../../shared/kube/builtins.js';
import { MINUTE } from '../../../shared/time/duration.js';
import { awsClient } from '../../support/aws/client.js';
import { eventually } from '../../support/eventually.js';
import { cliJson, sandbox } from '../../support/shared-sandbox.js';

const [EXTERNAL_SECRET, STORE, CLUSTER_STORE] = ['ExternalSecret', 'SecretStore', 'ClusterSecretStore'].map(
  (kind) => `${kind}.external-secrets.io`,
);
const KEY = arnOf('kms', 'key/11111111-2222-3333-4444-555555555555');
const ISSUER = 'oidc.sandbox.invalid/id/sandbox';
const JOB = { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'app', image: 'app:1' }] } } };

const ownerTags = ({ namespace }) => [{ Key: 'outrigger.dev/owner', Value: `sandbox/${namespace}` }];

export const putParameter = (Name, Value, Tags) =>
  awsClient(SSMClient).send(
    new PutParameterCommand({ Name, Value, Tags, Type: 'SecureString', KeyId: KEY, Overwrite: !Tags }),
  );

/** One that is the namespace's by its name, and one by its tag. */
export async function createParameters(place) {
  const names = [`/outrigger/sandbox/${place.namespace}/a`, `/tagged/${place.namespace}`];
  await putParameter(names[0], 'named');
  await putParameter(names[1], 'tagged', ownerTags(place));
  return names;
}

/** A role that may read every secret. */
async function createRole(RoleName, trust) {
  const [iam, documentOf] = [
    awsClient(IAMClient),
    (fields) => JSON.stringify({ Version: '2012-10-17', Statement: [{ Effect: 'Allow', ...fields }] }),
  ];
  await iam.send(new CreateRoleCommand({ RoleName, AssumeRolePolicyDocument: documentOf(trust) }));
  const PolicyDocument = documentOf({ Action: 'secretsmanager:GetSecretValue', Resource: '*' });
  await iam.send(new PutRolePolicyCommand({ RoleName, PolicyName: 'read', PolicyDocument }));
  return arnOf('iam', `role/${RoleName}`);
}

async function createStores(place) {
  const { namespace } = place;
  const role = await createRole(`${namespace}_granted`, {
    Principal: { AWS: arnOf('iam', 'root') },
    Action: ['sts:AssumeRole', 'sts:TagSession'],
    Condition: { StringEquals: { 'aws:RequestTag/esoNamespace': namespace } },
  });
  const annotated = await createRole(`${namespace}_reader`, {
    Principal: { Federated: arnOf('iam', `oidc-provider/${ISSUER}`) },
    Action: 'sts:AssumeRoleWithWebIdentity',
    Condition: { StringEquals: { [`${ISSUER}:sub`]: `system:serviceaccount:${namespace}:reader` } },
  });
  for (const name of ['reader', 'untrusted'])
    await place.create('ServiceAccount', name, {
      metadata: { annotations: { 'eks.amazonaws.com/role-arn': annotated } },
    });
  const as = (name) => ({ auth: { jwt: { serviceAccountRef: { name } } } });
  const create = (kind, name, aws) =>
    place.create(kind, name, {
      metadata: { finalizers: ['secretstore.externalsecrets.io/finalizer'] },
      spec: { provider: { aws: { service: 'SecretsManager', region: 'us-east-1', ...aws } } },
    });
  const providers = {
    own: {},
    role: { role, sessionTagsPolicy: 'Simple' },
    reader: as('reader'),
    untrusted: as('untrusted'),
  };
  for (const [name, aws] of Object.entries(providers)) await create(STORE, name, aws);
  await create(CLUSTER_STORE, namespace, { service: 'ParameterStore' });
}

export async function externalSecretsTour(place) {
  const { namespace } = place;
  const readyOf = async (kind, name) => (await place.get(kind, name)).status?.conditions[0];
  const secrets = {
    named: [`outrigger/sandbox/${namespace}/a`],
    tagged: [`tagged/${namespace}`, ownerTags(place)],
    other: [`other/${namespace}`],
  };
  for (const [SecretString, [Name, Tags]] of Object.entries(secrets))
    await awsClient(SecretsManagerClient).send(
      new CreateSecretCommand({ Name, Tags, SecretString, KmsKeyId: Tags && KEY }),
    );
  const [, taggedParameter] = await createParameters(place);
  await createStores(place);
  await place.create('ConfigMap', 'template', { data: { all: '{{ values (fromJson (toJson .)) | sortAlpha }}' } });

  const ofCluster = { storeRef: { kind: 'ClusterSecretStore', name: namespace } };
  const find = { name: { regexp: `^outrigger/sandbox/${namespace}/` } };
  const findParameters = {
    find: { path: `/outrigger/sandbox/${namespace}`, name: { regexp: '.*' } },
    sourceRef: ofCluster,
  };
  const data = [
    ...['role', 'reader'].map((name) => ({
      secretKey: name,
      remoteRef: { key: secrets.other[0] },
      sourceRef: { storeRef: { name } },
    })),
    { secretKey: 'secret', remoteRef: { key: secrets.named[0] } },
    { secretKey: 'tagged', remoteRef: { key: secrets.tagged[0] } },
    { secretKey: 'parameter', remoteRef: { key: taggedParameter }, sourceRef: ofCluster },
  ];
  const template = { templateFrom: [{ configMap: { name: 'template', items: [{ key: 'all' }] } }] };
  await place.create(EXTERNAL_SECRET, 'app', {
    metadata: { finalizers: ['externalsecrets.external-secrets.io/externalsecret-cleanup'] },
    spec: {
      secretStoreRef: { name: 'own' },
      data,
      dataFrom: [{ find }, findParameters],
      target: { template },
    },
  });
  const all = '[named named named other other tagged tagged]';
  await eventually(async () =>
    expect([await readyOf(EXTERNAL_SECRET, 'app'), secretText(await place.secret('app'), 'all')]).toMatchObject([
      { status: 'True' },
      all,
    ]),
  );
  await eventually(async () => expect((await readyOf(STORE, 'untrusted'))?.message).toContain('AWS denied access'));

  await place.patch('Secret', 'app', { data: { all: null } }, { fieldManager: 'kubectl' });
  await eventually(async () => expect(secretText(await place.secret('app'), 'all')).toBe(all));
  await place.patch(EXTERNAL_SECRET, 'app', { spec: { target: { name: 'renamed' } } }, { fieldManager: 'kubectl' });
  await eventually(async () => expect(await place.secret('app')).toBeUndefined());
  const missing = [findParameters, { extract: { key: `${secrets.named[0]}bsent` } }];
  await place.create(EXTERNAL_SECRET, 'waiting', { spec: { secretStoreRef: { name: 'own' }, dataFrom: missing } });
  await eventually(async () =>
    expect((await readyOf(EXTERNAL_SECRET, 'waiting'))?.message).toContain('does not exist'),
  );
  await place.workload('external-secrets-demo'); // It has the operator's name, but not its image.
  await sandbox.advance(MINUTE);
  for (const [kind, name] of [[EXTERNAL_SECRET], [STORE], [CLUSTER_STORE, namespace]]) await place.remove(kind, name);
}

export async function reloaderTour(place) {
  const annotations = {
    'configmap.reloader.stakater.com/reload': 'site-.*',
    'secret.reloader.stakater.com/reload': 'keys',
  };
  await place.create('Secret', 'keys', { stringData: { key: 'one' } });
  for (const kind of ['Deployment', 'StatefulSet', 'DaemonSet']) {
    await place.workload(kind.toLowerCase(), { kind });
    await place.patch(
      kind,
      kind.toLowerCase(),
      { spec: { template: { metadata: { annotations } } } },
      { fieldManager: 'kubectl' },
    );
  }
  await place.create('CronJob', 'nightly', {
    metadata: { annotations },
    spec: { schedule: '0 0 29 2 *', jobTemplate: { spec: JOB } },
  });
  await place.create('Job', 'once', { metadata: { annotations }, spec: JOB });
  await place.patch('DaemonSet', 'daemonset', {
    metadata: { annotations: { 'outrigger.dev/reload-approval': 'Required' } },
  });
  await place.rolledOut();
  await place.create('ConfigMap', 'site-de', { data: { key: 'one' } });
  await sandbox.advance(MINUTE);
  await place.patch('ConfigMap', 'site-de', { data: { key: 'two' } });
  const isOwn = ({ namespace, name }) => namespace === place.namespace && name === 'daemonset';
  await eventually(async () => cliJson(`approve ${(await cliJson('plans')).items.find(isOwn).id}`));
  // A Deployment's generation also counts changes of its annotations, such as the baseline, so its ReplicaSets are counted.
  const rolls = async () => ({ ...(await place.rolls()), deployment: (await place.list('ReplicaSet')).length - 1 });
  await eventually(async () => expect(await rolls()).toEqual({ deployment: 2, statefulset: 2, daemonset: 2 }));
  for (const name of ['nightly', 'once']) expect(await place.eventReasons(name)).toContain('Unsupported');
  await place.rolledOut();
  for (const kind of ['Job', 'CronJob']) await place.remove(kind);
  await sandbox.advance(MINUTE);
}
