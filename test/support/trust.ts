import { certificatesIn, isSignedBy } from '../../functions/certificates/x509/certificate.js';
import { secretText } from '../../shared/kube/builtins.js';
import { memoized } from '../../shared/memoized.js';

export const rootsIn = (secret) => certificatesIn(secretText(secret, 'ca.crt'));

/** The fault runs ask after every write, mostly about the same certificates. */
const accepts = memoized((text) => {
  const [roots, [leaf]] = JSON.parse(text).map(certificatesIn);
  return roots.some((root) => isSignedBy(leaf, root));
}, 64);

/** Whether the holder of each of these Secrets would accept the holder of each. */
export const allTrustEachOther = (secrets) =>
  secrets.every((one) =>
    secrets.every((other) => accepts(JSON.stringify([secretText(one, 'ca.crt'), secretText(other, 'tls.crt')]))),
  );
