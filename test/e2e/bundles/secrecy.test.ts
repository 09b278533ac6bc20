import { createPrivateKey } from 'node:crypto';
import { GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import {
  CreateSecretCommand,
  GetSecretValueCommand,
  ListSecretsCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { logLines, logNames } from '../../../sandbox/logs.js';
import { DynamoDbTable } from '../../../shared/aws/dynamodb-table.js';
import { secretText } from '../../../shared/kube/builtins.js';
import { DAY, MINUTE } from '../../../shared/time/duration.js';
import { base64 } from '../../support/cluster.js';
import { eventually } from '../../support/eventually.js';
import { awsConfig, cli, cliJson, newPlace, resourceNamed, sandbox, state } from '../../support/shared-sandbox.js';
import { itemsIn } from '../../support/worlds/dynalite-table.js';

/** The ways in which a key could show: as PEM, as a Secret holds it, and as the number itself. */
function tracesOf(pem) {
  const { d } = createPrivateKey(pem).export({ format: 'jwk' });
  return [pem.split('\n')[1], base64(pem).slice(60, 120), d, Buffer.from(d, 'base64url').toString('hex')];
}

test('no secret value or private key of a full run is in any log, trace, event, notice, status, table item, archive or answer', async () => {
  const place = await newPlace();
  const { namespace } = place;
  const needles = new Set(['PRIVATE KEY']);
  const value = (text) => ([text, base64(text)].forEach((form) => needles.add(form)), text);
  async function noteKeys() {
    for (const secret of await place.list('Secret')) {
      const key = secretText(secret, 'tls.key');
      if (key.includes('BEGIN')) for (const trace of tracesOf(key)) needles.add(trace);
    }
  }

  // Success and failure alike: foreign and broken Secrets, a refused write, an outage, a restart, a repair.
  const stringData = { password: value('a-foreign-password') };
  await place.kubectl('apply -f -', JSON.stringify(place.manifest('Secret', 'foreign-tls', { stringData })));
  await place.create('Secret', 'bad-ca', {
    stringData: { 'tls.crt': value('not-a-certificate'), 'tls.key': value('not-a-key-but-secret') },
  });
  await place.issuer('bad', { ca: { secretName: 'bad-ca' } });
  await place.issuer('ca', { managedCA: { commonName: 'Root', duration: '100d' } });
  await place.issuer();
  await place.certificate('foreign');
  await place.certificate('rsa', { privateKey: { algorithm: 'RSA' } });
  await place.certificate('web', {
    issuerRef: { name: 'ca' },
    restartDependents: true,
    guardrails: { approval: 'Required' },
  });
  for (const name of ['rsa', 'web']) await place.becomes(name);
  await noteKeys();
  await place.workload('app', {
    pod: { containers: [{ name: 'app', image: 'app:1', env: [{ name: 'TOKEN', value: value('a-token-in-a-pod') }] }] },
  });
  await place.rolledOut();
  await place.patch('Secret', 'rsa-tls', { data: { 'tls.key': base64(value('a-damaged-key')) } });
  await place.patch('Certificate', 'foreign', { metadata: { annotations: { 'outrigger.dev/adopt': 'true' } } });
  await place.patch('Certificate', 'rsa', { spec: { secretTemplate: { annotations: { huge: 'x'.repeat(300_000) } } } });
  await sandbox.setFaults([
    { action: 'secretsmanager:PutSecretValue', times: 3, status: 500, type: 'InternalServiceError' },
  ]);
  for (const wait of [70 * DAY, MINUTE]) {
    await sandbox.advance(wait);
    await noteKeys();
  }
  expect(await place.ready('rsa')).toMatchObject({
    reason: 'ReconcileFailed',
    message: expect.stringContaining('Too long'),
  });
  await cliJson(`approve ${(await place.get('Certificate', 'web')).status.plan.id}`);
  await eventually(async () => expect(await place.rolls()).toEqual({ app: 1 }));
  await sandbox.advance(3 * MINUTE);
  await noteKeys();

  const keyStore = new SecretsManagerClient(awsConfig());
  const secretId = `outrigger/sandbox/${namespace}/db`;
  await keyStore.send(
    new CreateSecretCommand({ Name: secretId, SecretString: `{"password": "${value('a-stored-password')}"}` }),
  );
  const sources = [{ secretId, generate: [{ key: 'token' }], overlap: '1h' }];
  await place.create('ManagedSecret', 'db', { spec: { secretName: 'db', sources } });
  await place.becomes('db', { status: 'True' }, 'ManagedSecret');
  await cliJson(`renew osecret/db -n ${namespace}`);
  await sandbox.settle();
  for (const key of ['token', 'token_previous']) value(secretText(await place.secret('db'), key));
  await keyStore.send(new PutSecretValueCommand({ SecretId: secretId, SecretString: `{"${value('in-broken-json')}` }));
  await place.becomes('db', { reason: 'InvalidJSON' }, 'ManagedSecret');

  const { SecretList } = await keyStore.send(
    new ListSecretsCommand({
      Filters: [{ Key: 'name', Values: [`outrigger-ca/outrigger/sandbox/issuers/${namespace}`] }],
    }),
  );
  const { SecretString } = await keyStore.send(new GetSecretValueCommand({ SecretId: SecretList[0].ARN }));
  for (const trace of tracesOf(JSON.parse(SecretString).privateKey)) needles.add(trace);
  expect(needles.size).toBeGreaterThanOrEqual(30);

  const table = new DynamoDbTable((await resourceNamed('AWS::DynamoDB::Table', 'Table')).name, awsConfig());
  const [s3, Bucket] = [new S3Client(awsConfig()), (await resourceNamed('AWS::S3::Bucket', 'Bucket')).attributes.Ref];
  const { Contents } = await s3.send(new ListObjectsV2Command({ Bucket }));
  const haystacks = {
    logs: logNames(state.folder)
      .flatMap((name) => logLines(state.folder, name))
      .join('\n'),
    messages: logLines(state.folder, 'messages').join('\n'),
    cluster: await place.kubectl(`get outrigger,events -n ${namespace} -o json`),
    table: JSON.stringify(await itemsIn(table)),
    bucket: (
      await Promise.all(
        Contents.map(async ({ Key }) =>
          (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body.transformToString(),
        ),
      )
    ).join(),
    answers: (
      await Promise.all(
        ['audit --limit 1000', `describe ocert/web -n ${namespace}`].map((command) => cli(`${command} -o json`)),
      )
    )
      .map(({ stdout }) => stdout)
      .join(),
  };
  for (const [name, text] of Object.entries(haystacks)) {
    expect({
      name,
      isOfThisRun: text.includes(namespace),
      found: [...needles].filter((needle) => text.includes(needle)),
    }).toEqual({ name, isOfThisRun: true, found: [] });
  }
  // The search does find them where they are.
  const secrets = await place.kubectl(`get secrets -n ${namespace} -o json`);
  expect([...needles].filter((needle) => secrets.includes(needle)).length).toBeGreaterThanOrEqual(5);
});
