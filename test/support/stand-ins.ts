import { CreateCertificateAuthorityCommand } from '@aws-sdk/client-acm-pca';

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
