import * as z from 'zod';
import type { ConfigMap } from '../../../shared/kube/builtins.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { actionsOf, type ConditionUpdate, type Op, type ReconcileInput } from '../../../shared/sdk/core.js';
import { earliest, timestamp } from '../../../shared/time/clock.js';
import type { IssuerClients } from '../clients.js';
import type { AcmeSettings } from '../remote/acme/settings.js';
import type { DescribedCA } from '../remote/private-ca.js';
import { type ParsedCertificate, pemOf } from '../x509/certificate.js';
import type { CAFiles } from './authority.js';
import type { Issuer, IssuerStatus } from './kinds.js';
import type { Consumers } from './rollover/consumers.js';
import type { Routed } from './routes/source.js';
import type { Material } from './signer.js';

export const CAN_SIGN = 'CanSign';

export interface IssuerObservation {
  material: Material;
  /** The predecessor cluster's CA. It is read only while this cluster has none. */
  predecessorCA?: CAFiles;
  /** Whether `material` is the predecessor's, and so not yet this issuer's own. */
  isPredecessors?: boolean;
  remote?: RemoteObservation;
  bundles?: Bundles;
  routed?: Routed;
  /** Only while a rollover is due or under way. */
  consumers?: Consumers;
  /** The consumers were not read, because nothing that the rollover waits for has changed. */
  isStillWaiting?: boolean;
  /** For a shared CA: this issuer's member name, and the last rollover stage that each member has finished. */
  sharing?: { self: string; members: Record<string, string> };
}

export const issuerStateSchema = z.object({
  /** The ACME account. `of` is a digest of the server and the external account binding. */
  account: z.object({ of: z.string(), url: z.string() }).optional(),
  /** When all Secrets and bundles were first found up to date for this stage of a rollover. */
  written: z.object({ stage: z.string(), at: z.number() }).optional(),
  /** What a rollover waits for. Until `until`, only those objects are read, and not every consumer. */
  wait: z
    .object({
      of: z.string(),
      until: z.number(),
      waitingFor: z.array(z.string()),
      remedy: z.string(),
      versions: z.record(z.string(), z.string()),
    })
    .optional(),
  /** The Certificates for Ingresses and Gateways that the API server rejected, by their digests. */
  refused: z.record(z.string(), z.object({ why: z.string(), at: z.number() })).optional(),
});

export type IssuerState = z.infer<typeof issuerStateSchema>;

export type IssuerInput = ReconcileInput<Issuer, IssuerObservation, IssuerState>;

/** The decision about one part of an issuer: signing, trust bundles, routes or rollover. */
export interface PartialDecision {
  conditions?: ConditionUpdate[];
  status?: IssuerStatus;
  run?: Op[];
  state?: IssuerState;
  requeueAt?: Date;
}

export const statusOfChain = ([own, ...above]: ParsedCertificate[], trusted: ParsedCertificate[]): IssuerStatus =>
  own
    ? {
        subject: (own.x509.subject ?? '').split('\n').reverse().join(','),
        notAfter: timestamp(earliest(own.notAfter, ...above.map(({ notAfter }) => notAfter))),
        caCertificate: pemOf(trusted),
      }
    : {};

export interface Bundles {
  namespaces: KubeObject[];
  /** All ConfigMaps with the bundle's name, whoever owns them. */
  configMaps: ConfigMap[];
}

export interface AccountObservation {
  /** Whether Secrets Manager has the account's key. That must be the given key, if there is one. */
  hasKey: boolean;
  givenKey: string;
  bindingKey: string;
  settings?: AcmeSettings;
}

export type RemoteObservation = { described?: DescribedCA } | AccountObservation;

export const defineAction = actionsOf<IssuerInput, IssuerClients>();
