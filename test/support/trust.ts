import { certificatesIn, isSignedBy } from '../../functions/certificates/x509/certificate.js';
import { secretText } from '../../shared/kube/builtins.js';

export const rootsIn = (secret) => certificatesIn(secretText(secret, 'ca.crt'));

/** Whether the holder of each of these Secrets would accept the holder of each. */
export const allTrustEachOther = (secrets) =>
  secrets.every((one) =>
    secrets.every((other) =>
      rootsIn(one).some((root) => isSignedBy(certificatesIn(secretText(other, 'tls.crt'))[0], root)),
    ),
  );
