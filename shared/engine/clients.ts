import type { Notice } from '../aws/topic.js';
import type { KubeClient, ListOptions, Precondition } from '../kube/client.js';
import type { Request } from '../kube/connection.js';
import type { HandBackScope } from '../kube/hand-back.js';
import type { KubeObject, Manifest, ObjectName, ResourceType } from '../kube/objects.js';
import type { ClusterEntry } from '../lambda/deployment.js';
import type { Requests } from '../store/command-items.js';
import type { Tenure } from '../tenure.js';

/** Reads afresh each time, and watches nothing. */
export interface Reader {
  cluster: ClusterEntry;
  peek<T extends KubeObject>(type: ResourceType<T>, name: ObjectName): Promise<T | undefined>;
  list<T extends KubeObject>(type: ResourceType<T>, options: ListOptions): Promise<T[]>;
  /** For what is no object: a log, a service behind the API server's proxy, or a port-forward that only asks. */
  fetch<T>(request: Pick<Request, 'path' | 'query' | 'headers' | 'isText' | 'signal' | 'transport'>): Promise<T>;
  /** With the rights of a user that the capability `actsAs`. */
  readingAs(user: string): Reader;
}

/** When what these give changes, appears or goes, the resource is reconciled again. */
export interface Readers extends Reader {
  /** As in the situation, for an observation that is needed only when something has been asked for. */
  requests: Requests;
  get<T extends KubeObject>(type: ResourceType<T>, name: ObjectName): Promise<T | undefined>;
  /** For objects that were listed. Only the sweep finds that they have changed. */
  watch(objects: KubeObject[]): void;
  follow<T>(source: Source<T>, names: string[]): Promise<Map<string, T>>;
  followOne<T>(source: Source<T>, name: string): Promise<T | undefined>;
  /** Which things in AWS are this namespace's, and not an earlier one's of its name. It needs `checksTenure`. */
  tenureOf(namespace: string | undefined): Promise<Tenure>;
}

export interface Writers {
  cluster: ClusterEntry;
  create(type: ResourceType, manifest: Manifest): Promise<void>;
  patch<T extends KubeObject>(
    type: ResourceType<T>,
    target: Precondition,
    changes: Record<string, unknown>,
    subresource?: 'resize',
  ): Promise<T>;
  /** Patches an object that someone else applies, and then gives the fields back to them. */
  patchForOwner<T extends KubeObject>(
    type: ResourceType<T>,
    object: KubeObject,
    changes: Record<string, unknown>,
    scope: HandBackScope,
  ): Promise<T>;
  delete(type: ResourceType, target: Precondition): Promise<void>;
  evict(pod: Precondition): Promise<void>;
  /** A port-forward that changes something. */
  tunnel: Reader['fetch'];
  /** Tells the resource's owner. */
  notify(notice: Notice): Promise<void>;
  count(metric: string, value?: number): void;
  /** A client with the rights of a user that the capability `actsAs`. */
  actingAs: KubeClient['as'];
  tenureOf: Readers['tenureOf'];
}

/** Things outside the cluster that a resource can follow, as it does objects: an event hastens it, and the sweep makes sure. */
export interface Source<T = unknown> {
  kind: string;
  /** Those of them that exist. */
  read(names: string[], read: Reader): Promise<Map<string, T>>;
  /** For the sweep, where a list of all costs less than reading each. */
  survey?(read: Reader): Promise<Map<string, T>>;
  /** Changes when its followers should look again. */
  versionOf(value: T): string;
}
