import type { CAKeyStore } from './issuer/key-store.js';
import type { Ledger } from './ledger.js';
import type { Acme } from './remote/acme/issuer.js';
import type { PrivateCA } from './remote/private-ca.js';

/** What the certificates function reaches outside the cluster. */
export interface Ports {
  keyStore: CAKeyStore;
  ledger: Ledger;
  acme: Acme;
  awsPrivateCA: PrivateCA;
  /** The aliases of the deployment's clusters. */
  clusters: string[];
}
