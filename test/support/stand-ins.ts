import { CreateCertificateAuthorityCommand } from '@aws-sdk/client-acm-pca';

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
