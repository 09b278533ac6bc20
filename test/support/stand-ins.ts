import { CreateCertificateAuthorityCommand } from '@aws-sdk/client-acm-pca';
import { paginateScan } from '@aws-sdk/client-dynamodb';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { dynamoDb } from '../../sandbox/aws/dynamodb.js';
import { Stacks } from '../../sandbox/cloudformation/stacks.js';
import { Table } from '../../shared/aws/table.js';
import { collect } from '../../shared/collections.js';

/** For an SDK client: one of the sandbox's services in this process, where it can keep a rig's time. */
export const requestHandlerFor = (service) => ({
  async handle({ method, headers, body }) {
    const operation = headers['x-amz-target'].split('.').at(-1);
    const reply = await service.handle({
      method,
      headers,
      operation,
      url: new URL('http://127.0.0.1'),
      body: typeof body === 'string' ? Buffer.from(body) : Buffer.copyBytesFrom(body),
    });
    return { response: { statusCode: reply.status, headers: reply.headers, body: Buffer.from(reply.body) } };
  },
});

/** An empty table with a deployed one's keys, in this process. Most of a rig's calls go to it, and need nothing that is for a network. */
export async function tableLike(deployed, config) {
  const { service, table } = dynamoDb(new Stacks());
  await table.put(deployed);
  const opened = new Table(deployed.name, { ...config, requestHandler: requestHandlerFor(service) });
  for (const name of ['httpSigning', 'retry', 'getUserAgent', 'logger', 'recursionDetection'])
    opened.client.middlewareStack.remove(`${name}Middleware`);
  return opened;
}

export const itemsIn = async ({ client, name }) =>
  (await collect(paginateScan({ client }, { TableName: name }))).flatMap(({ Items }) =>
    Items.map((item) => unmarshall(item)),
  );

export async function createPrivateCA(client) {
  const configuration = {
    KeyAlgorithm: 'EC_prime256v1',
    SigningAlgorithm: 'SHA256WITHECDSA',
    Subject: { CommonName: 'Private' },
  };
  const create = new CreateCertificateAuthorityCommand({
    CertificateAuthorityType: 'ROOT',
    CertificateAuthorityConfiguration: configuration,
  });
  return { arn: (await client.send(create)).CertificateAuthorityArn };
}
