import type { KubeClient } from '../kube/client.js';
import type { ClusterEntry } from './deployment.js';
import type { Telemetry } from './telemetry.js';

/** The context for handling one message. Everything in it is bound to that message's cluster. */
export interface Invocation {
  cluster: ClusterEntry;
  kube: KubeClient;
  /** Another cluster of the deployment, for the rare work that spans two. */
  reach?: (alias: string) => Pick<Invocation, 'cluster' | 'kube'> | undefined;
  telemetry: Telemetry;
  correlationId: string;
  /** When the message was sent. */
  wokenAt?: Date;
  /** When Lambda kills the invocation. */
  deadline: Date;
}
