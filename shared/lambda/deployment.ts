import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Remote } from '../aws/remote.js';
import type { MinimumGuardrails } from '../engine/plans/guardrail-fields.js';
import type { Grant } from '../ownership.js';
import type { Resource } from '../engine/kind.js';
import type { ResourceType } from '../kube/objects.js';

/** Where a cluster's databases go, and how large they may be. */
export interface PostgresSettings {
  subnetGroup: string;
  securityGroupIds: string[];
  instanceClasses?: string[];
  maxInstances?: number;
  maxCapacity?: number;
  /** Those that the administrator creates for a tenant. */
  extensions?: string[];
  caBundle?: string;
}

export interface ClusterEntry {
  alias: string;
  /** Its name in EKS. */
  name: string;
  labels?: Record<string, string>;
  remote?: Remote;
  /** The alias of an earlier cluster whose things it inherits. */
  predecessor?: string;
  guardrails?: MinimumGuardrails;
  grants?: Grant[];
  /** A URL, or a Service as `namespace/name:port`. */
  prometheus?: string;
  /** What tells its series from other clusters' in that Prometheus. */
  prometheusLabels?: Record<string, string>;
  alertmanager?: string;
  /** Dollars an hour, for a core and for a GiB. */
  prices?: { cpu: number; memory: number };
  argoCdNamespace?: string;
  postgres?: PostgresSettings;
  /** The platform team's word that something enforces NetworkPolicy, for an agent that Outrigger does not know. */
  enforcesNetworkPolicy?: boolean;
  /** The platform team's word that NetworkPolicy holds from a pod's first packet. Without it, a drill starts no pod. */
  strictNetworkPolicy?: boolean;
  /** As an edge site may. Its silence then fires no alarm and spends no error budget. */
  mayBeOffline?: boolean;
  /** Whether someone else makes its access entries. */
  accessEntries?: 'managed' | 'external';
}

export interface Deployment {
  name: string;
  capabilities: string[];
  /** Of those capabilities. With these, a function need not load the others' definitions. */
  kinds: ResourceType<Resource>[];
  clusters: ClusterEntry[];
  /** The alias of the cluster that may direct others. */
  hub?: string;
  /** The core stack's. It is set whenever a cluster is in another. */
  account?: string;
  /** The watcher's, which clusters can pull. */
  nodeImage: string;
  troubleshootingUrl?: string;
  backupCopies?: { region: string; bucketName: string; keyArn: string; roleArn?: string };
}

/** Packed beside each bundle: a fleet does not fit in Lambda's 4 KB of environment, and no event can add a cluster. */
export const DEPLOYMENT_FILE = 'deployment.json';

export const readDeployment = (folder: string): Deployment =>
  JSON.parse(readFileSync(join(folder, DEPLOYMENT_FILE), 'utf8')) as Deployment;
