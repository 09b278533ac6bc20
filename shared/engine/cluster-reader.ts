import { collect } from '../collections.js';
import type { KubeClient, ListOptions } from '../kube/client.js';
import type { KubeObject, ObjectName, ResourceType } from '../kube/objects.js';
import type { ClusterEntry } from '../lambda/deployment.js';
import type { Reader } from './clients.js';

/** A Kubernetes client that can only read. */
export class ClusterReader implements Reader {
  constructor(
    readonly cluster: ClusterEntry,
    private readonly kube: KubeClient,
  ) {}

  getUntracked<T extends KubeObject>(type: ResourceType<T>, name: ObjectName): Promise<T | undefined> {
    return this.kube.get(type, name);
  }

  async list<T extends KubeObject>(
    type: ResourceType<T>,
    options: ListOptions,
    where?: (item: T) => boolean,
  ): Promise<T[]> {
    // The items of a list of a built-in type do not say their kind.
    const { apiVersion, kind } = type;
    const found: T[] = [];
    for await (const item of this.kube.list(type, options))
      if (where?.(item) ?? true) found.push({ ...item, apiVersion, kind });
    return found;
  }

  async listMetadata(type: ResourceType, options?: ListOptions): Promise<KubeObject[]> {
    return (await collect(this.kube.metadataPages(type, options))).flatMap(({ items }) => items);
  }

  readingAs(user: string): Reader {
    return new ClusterReader(this.cluster, this.kube.as(user));
  }

  inCluster(alias: string): Reader {
    throw new Error(`This client cannot reach the cluster ${alias}`);
  }

  fetch<T>(request: Parameters<Reader['fetch']>[0]): Promise<T> {
    return this.kube.request({ ...request, method: 'GET' });
  }
}
