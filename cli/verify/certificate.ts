import { createPrivateKey, X509Certificate } from 'node:crypto';
import { certificates, issuers } from '../../functions/certificates/definition.js';
import { UserError } from '../../shared/errors.js';
import { secrets, secretText } from '../../shared/kube/builtins.js';
import type { Check, Scratch } from './scratch.js';

/** Reads the Secret as an application would, and gives its certificate's serial number. */
async function serialIn(scratch: Scratch, host: string): Promise<string> {
  const secret = await scratch.get(secrets, 'certificate');
  if (!secret) throw new UserError('The Certificate is Ready, and its Secret does not exist.');
  const leaf = new X509Certificate(secretText(secret, 'tls.crt'));
  if (!leaf.checkHost(host)) throw new UserError(`The certificate is not for ${host}.`);
  if (!leaf.checkPrivateKey(createPrivateKey(secretText(secret, 'tls.key'))))
    throw new UserError('The key in the Secret is not that of the certificate.');
  if (!leaf.verify(new X509Certificate(secretText(secret, 'ca.crt')).publicKey))
    throw new UserError('The certificate is not signed by the ca.crt in the Secret.');
  if (Date.parse(leaf.validTo) < Date.now()) throw new UserError('The certificate has expired.');
  return leaf.serialNumber;
}

export const certificate: Check = {
  kind: certificates,
  creates: 'A self-signed Issuer and a Certificate, which are free.',
  async run(scratch) {
    const host = `web.${scratch.namespace}.svc`;
    await scratch.create(issuers, 'self', { selfSigned: {} });
    await scratch.create(certificates, 'web', {
      secretName: 'certificate',
      dnsNames: [host],
      issuerRef: { name: 'self' },
    });
    await scratch.untilReady(certificates, 'web');
    const first = await serialIn(scratch, host);

    await scratch.api.call('renew', { ...scratch.addressOf('web'), kind: certificates.kind });
    await scratch.until('the renewal', async () =>
      (await serialIn(scratch, host)) === first ? (await scratch.readyOf(certificates, 'web'))?.message : true,
    );
    return 'A certificate was issued and renewed. Each fitted its name, its key and its CA.';
  },
};
