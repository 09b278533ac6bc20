import type { KubeClient } from '../kube/client.js';
import type { ClusterEntry } from './deployment.js';
import type { Telemetry } from './telemetry.js';

/** What the handling of one message has to work with. All of it is bound to that message's cluster. */
export interface Invocation {
  cluster: ClusterEntry;
  kube: KubeClient;
  telemetry: Telemetry;
  correlationId: string;
  /** When the message was sent. */
  wokenAt?: Date;
  /** When Lambda kills the invocation. */
  deadline: Date;
}
