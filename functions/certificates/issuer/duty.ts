import type { Finding } from '../../../shared/engine/findings.js';
import type { ReconcileInput, Step } from '../../../shared/engine/reconciler.js';
import type { ConfigMap } from '../../../shared/kube/builtins.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { earliest, timestamp } from '../../../shared/time/clock.js';
import type { Certificate } from '../certificate/kind.js';
import type { DescribedCA } from '../remote/private-ca.js';
import { type ParsedCertificate, pemOf } from '../x509/certificate.js';
import type { CAFiles } from './authority.js';
import type { Issuer, IssuerStatus, ManagedCASpec } from './kinds.js';
import type { AcmeSpec } from './remote-fields.js';
import type { Holders } from './rollover/holders.js';
import type { Routed } from './routes/source.js';
import type { Wanted } from './routes/wanted.js';
import type { Material } from './signer.js';

export const CAN_SIGN = 'CanSign';

export interface IssuerObservation {
  material: Material;
  /** The predecessor cluster's CA, looked for only while this cluster has none. */
  inheritance?: CAFiles;
  /** Whether `material` is the predecessor's, and so not yet this issuer's own. */
  isPredecessors?: boolean;
  remote?: RemoteObservation;
  bundles?: Bundles;
  routed?: Routed;
  /** Only while a rollover is due or under way. */
  holders?: Holders;
  /** Of a shared CA: this issuer's name among those that use it, and the last stage that each has finished. */
  sharing?: { self: string; members: Record<string, string> };
}

export interface IssuerMemo {
  account?: { of: string; url: string };
  /** When all Secrets and bundles were first seen to be as this stage of a rollover needs. */
  written?: { stage: string; at: number };
  /** The Certificates that the cluster would not take, by their digests. */
  refused?: Record<string, { why: string; at: number }>;
}

export type IssuerStep = RootStep | RegisterStep | RolloverStep | BundleStep | RouteStep;
export type IssuerInput = ReconcileInput<Issuer, IssuerObservation, IssuerMemo>;

/** What one of an issuer's duties has decided. */
export interface Duty {
  findings?: Finding[];
  status?: IssuerStatus;
  steps?: IssuerStep[];
  memo?: IssuerMemo;
  wakeAt?: Date;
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
  /** All of that name, whosever they are. */
  configMaps: ConfigMap[];
}

export type BundleStep = Step & { action: 'writeBundles'; roots: string };

export type RemoteObservation = { described?: DescribedCA } | { hasKey: boolean; givenKey: string; bindingKey: string };

export type RegisterStep = Step & { action: 'registerAccount'; spec: AcmeSpec };

export type RolloverStep = Step &
  (
    | { action: 'trustNewRoot'; spec: ManagedCASpec }
    | { action: 'signWithNewRoot' | 'retireOldRoot' }
    | { action: 'reportStage'; member: string; stage: string }
    | { action: 'leaveCA'; member: string }
  );

export type RootStep = Step & { action: 'createRoot' | 'renewRoot'; spec: ManagedCASpec };

export type RouteStep = Step & { action: 'keepCertificate'; wanted?: Wanted; made?: Certificate };
