import type { KubeClient } from '../kube/client.js';
import type { ClusterEntry } from '../lambda/deployment.js';
import type { ResourceType } from '../kube/objects.js';
import type { Telemetry } from '../lambda/telemetry.js';
import type { Chores } from '../store/chores.js';
import type { Commands } from '../store/command-items.js';
import type { Clock } from '../time/clock.js';
import type { Journal } from './journal.js';
import type { Resource } from './kind.js';
import type { Announce } from './kube-events.js';
import type { ClaimStore } from './plans/claims.js';
import type { Workspace } from './workspace.js';

/** What the engine has at hand while it holds one object's lease. */
export interface Surroundings {
  cluster: ClusterEntry;
  /** The kinds that dependsOn can name. */
  kinds: ResourceType<Resource>[];
  kube: KubeClient;
  workspace: Workspace;
  journal: Journal;
  commands: Commands;
  claims: ClaimStore;
  chores: Chores;
  announce: Announce;
  /** Pauses the cluster's disruptive work, this reconcile's included, because the table has lost state. */
  startRecovery: (cause: string) => Promise<void>;
  telemetry: Telemetry;
  clock: Clock;
  /** Since when it has had reason to act. */
  wokenAt?: Date;
  /** When Lambda kills the invocation. */
  deadline: Date;
}
