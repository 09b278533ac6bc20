import type { DetailType } from '../../events/schemas.js';
import type { Concern } from '../health/concerns.js';
import { events, namespaces, users } from '../kube/builtins.js';
import { apiGroupOf, type ResourceType } from '../kube/objects.js';
import type { Routine } from '../store/chores.js';
import { partitions } from '../store/partitions.js';
import type { Kind, Resource } from './kind.js';

export interface KubeRight {
  type: ResourceType;
  subresource?: 'status' | 'log' | 'eviction' | 'resize' | 'proxy' | 'portforward';
  verbs: string[];
  /** Only the objects of these names. */
  names?: string[];
}

export type Monitor = 'prometheus' | 'alertmanager';

/** What a right applies to. The stack turns it into ARNs and conditions. */
export type AwsTarget =
  | { partitions: string[] }
  | { secrets: (deployment: string) => string }
  | { objectsUnder: string }
  | { keyVia: 'secretsmanager' | 'sns' | 's3' }
  | { events: DetailType[] }
  | { queues: 'own' | 'all' | 'dead letters' }
  | { anyOf: 'alarms' | 'functions' }
  /** The managed workspaces that the clusters' settings name, if any. */
  | { workspacesOf: Monitor }
  /** ARNs in this account and any Region, each as `service:resource`, and IAM's conditions on them. */
  | { arns: string[]; when?: Record<string, Record<string, string | string[]>> }
  /** Where the settings have backups copied to, if anywhere. */
  | { backupCopies: 'bucket' | 'objects' | 'key' }
  /** Granted only if the copies go to another account. */
  | { backupAccount: 'role' | 'key' | 'EBS snapshots' | 'RDS snapshots' }
  /** Those that are a namespace's by their names: under outrigger/, or as the settings grant. */
  | "namespaces' secrets"
  /** The Auto Scaling groups behind the clusters' managed node groups. */
  | 'scaling groups'
  /** For actions that take no resource. */
  | 'everything'
  | 'key'
  | 'bucket'
  | 'audit index'
  | 'topic'
  | 'pages topic';

export interface AwsRight {
  actions: string[];
  on: AwsTarget;
  isDenied?: boolean;
}

/** What a function that reads a queue needs. Data only: roles, rules and queues are made from it. */
export interface FunctionDefinition {
  /** Also its folder, its bundle, and the last part of its Kubernetes group. */
  name: string;
  description: string;
  timeoutSeconds: number;
  memoryMiB: number;
  batchSize: number;
  /** The bus events that reach its queue. */
  triggers: { id: string; types: DetailType[]; detail?: Record<string, string[]> }[];
  /** What wakes it from outside: CloudWatch's alarms, each cluster's Alertmanager, Secrets Manager and RDS. */
  hears?: ('alarms' | 'alerts' | 'secrets' | 'databases')[];
  kubeRights: KubeRight[];
  awsRights: AwsRight[];
  /** All that it uses of AWS is in the core stack's account, wherever the cluster is. */
  staysHome?: boolean;
}

export interface Capability extends FunctionDefinition {
  enabledByDefault: boolean;
  kinds: Kind[];
  /** What its reconcilers read and watch, besides Outrigger's kinds. The sweep's check lists these. */
  reads: ResourceType[];
  /** The same, for what they only list. */
  watches?: ResourceType[];
  /** The VPC endpoints that it needs besides the engine's. */
  endpoints: string[];
  /** Which of the services that a cluster's settings name it may reach. */
  monitoring?: Monitor[];
  /** The users that it may impersonate, and the ClusterRole that each is bound to. */
  actsAs?: { user: string; role: string }[];
  hasChores?: boolean;
  /** Whether its reconcilers call `tenureOf`. */
  checksTenure?: boolean;
  /** A chore that every cluster has, with or without resources. */
  routine?: Routine;
  /** What can be wrong with its resources that a person should hear of. */
  concerns?: Concern[];
}

type CapabilityInput = Omit<Capability, 'triggers' | 'batchSize'> & Partial<Pick<Capability, 'batchSize'>>;

export const PROBE_TRIGGER = { id: 'Probes', types: ['Probe' as const] };

export const NOTICE_RIGHTS: AwsRight[] = [
  { actions: ['sns:Publish'], on: 'topic' },
  { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], on: { keyVia: 'sns' } },
];

/** Adds what the engine itself needs to the rights of a capability's actions. */
export function defineCapability(capability: CapabilityInput): Capability {
  const { name, kinds, reads, watches = [], actsAs, hasChores, checksTenure } = capability;
  const [objects, readers] = [partitions.objects(name, '*'), partitions.readers(name, '*', '*')];
  const audit = kinds.map(({ kind }) => partitions.audit('*', `${kind}/*`));
  const chores = hasChores ? [partitions.chores(name, '*')] : [];
  const shared = [partitions.disruptions('*'), ...(checksTenure ? [partitions.tenures('*')] : [])];
  return {
    batchSize: 10,
    ...capability,
    triggers: [
      { id: 'Objects', types: ['Object Changed', 'Object Due'], detail: { kind: kinds.map(({ kind }) => kind) } },
      { id: 'Checks', types: ['Dependency Check', 'Chores Due'], detail: { capability: [name] } },
      PROBE_TRIGGER,
    ],
    kubeRights: [
      ...kinds.filter(({ cleansUp }) => cleansUp).map((type) => ({ type, verbs: ['patch'] })),
      ...kinds.map((type): KubeRight => ({ type, subresource: 'status', verbs: ['update'] })),
      ...readRights(reads),
      ...watches.map((type) => ({ type, verbs: ['list'] })),
      { type: events, verbs: ['create'] },
      ...(checksTenure ? [{ type: namespaces, verbs: ['get'] }] : []),
      ...(actsAs ? [{ type: users, verbs: ['impersonate'], names: actsAs.map(({ user }) => user) }] : []),
      ...capability.kubeRights,
    ],
    awsRights: [
      {
        actions: ['dynamodb:UpdateItem'],
        on: { partitions: [objects, readers, partitions.probes(name), partitions.recovery('*')] },
      },
      { actions: ['dynamodb:DeleteItem', 'dynamodb:Query'], on: { partitions: [objects, readers, ...chores] } },
      { actions: ['dynamodb:BatchGetItem'], on: { partitions: [partitions.commands('*'), partitions.recovery('*')] } },
      { actions: ['dynamodb:GetItem'], on: { partitions: [...shared, partitions.health()] } },
      { actions: ['dynamodb:PutItem'], on: { partitions: [...shared, ...audit, ...chores] } },
      { actions: ['sqs:SendMessage'], on: { queues: 'own' } },
      ...NOTICE_RIGHTS,
      ...capability.awsRights,
    ],
  };
}

const readRights = (types: ResourceType[]): KubeRight[] => types.map((type) => ({ type, verbs: ['get', 'list'] }));

/** A capability as it is deployed: it may read every kind that is enabled, since dependsOn can name any. */
export const amongKinds = (capability: Capability, kinds: ResourceType[]): Capability => ({
  ...capability,
  kubeRights: [...readRights(kinds), ...capability.kubeRights],
});

/** Their kinds without the schemas, for what does not load those. */
export const typesOf = (capabilities: Capability[]): ResourceType<Resource>[] =>
  capabilities
    .flatMap(({ kinds }) => kinds)
    .map(({ apiVersion, kind, plural, namespaced }) => ({ apiVersion, kind, plural, namespaced }));

/** RBAC rules, one for each resource. */
export function rulesFor(rights: KubeRight[]) {
  const rules = new Map<
    string,
    { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] }
  >();
  for (const { type, subresource, verbs, names } of rights) {
    const resource = subresource ? `${type.plural}/${subresource}` : type.plural;
    const key = `${resource}.${apiGroupOf(type)}`;
    const merged = new Set([...(rules.get(key)?.verbs ?? []), ...verbs]);
    rules.set(key, {
      apiGroups: [apiGroupOf(type)],
      resources: [resource],
      verbs: [...merged],
      ...(names && { resourceNames: names }),
    });
  }
  return [...rules.values()];
}
