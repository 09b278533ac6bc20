import { crds, disruptionBudgets, events, quotas } from '../../../shared/kube/builtins.js';
import { KubeClient } from '../../../shared/kube/client.js';
import { discover } from '../../../shared/kube/discovery.js';
import { ignoreNotFound } from '../../../shared/kube/errors.js';
import { pathOf } from '../../../shared/kube/objects.js';
import { BUILT_IN_TYPES } from '../../../shared/testing/cluster/types.js';

const COLLECTION = /^(\/api\/v1|\/apis\/[^/]+\/[^/]+)(\/namespaces\/[^/]+(?=\/(?!status$|finalize$)))?(\/[^/]+)/;
const CONTROLLER = { 'impersonate-user': 'system:kube-controller-manager', 'impersonate-group': 'system:masters' };
/** They are many or large, and no controller reads them. */
const UNREAD = /^(ClusterRole|Role|CustomResourceDefinition|Event)/;

/**
 * A real API server, as the simulated controllers need to see it. Every write goes through this, and it then lists that
 * type again. So the controllers see each change at once, and no watch can lag.
 */
export class CachedCluster {
  /** By the path of the type. */
  lists = new Map();
  stale = new Set(BUILT_IN_TYPES.filter(({ kind }) => !UNREAD.test(kind)).map((type) => pathOf(type)));
  /** Whether each type that has been written to is namespaced, by its path. */
  scopes = new Map(BUILT_IN_TYPES.map((type) => [pathOf(type), type.namespaced]));
  changes = 0;

  constructor(real) {
    this.real = real;
  }

  async json(request) {
    const isController = request.headers?.['user-agent'] === 'kube-controller-manager';
    try {
      return await this.real.json(
        isController ? { ...request, headers: { ...request.headers, ...CONTROLLER } } : request,
      );
    } finally {
      if (request.method !== 'GET' && !request.transport && !request.path.endsWith('reviews'))
        this.noteWrite(request.path);
    }
  }

  noteWrite(path) {
    const [, root, scope, plural] = COLLECTION.exec(path);
    if (root + plural === pathOf(events)) return;
    this.stale.add(root + plural);
    this.scopes.set(root + plural, Boolean(scope));
    // Admission and eviction change these two, and a CRD takes its objects with it.
    const affected = root + plural === pathOf(crds) ? this.types() : [quotas, disruptionBudgets];
    for (const type of affected) if (this.objects(type).length > 0) this.stale.add(pathOf(type));
  }

  /** For what another program, such as kubectl, may have written. */
  async noteWritesToAll() {
    for (const type of (await discover(new KubeClient(this.real), ['list', 'delete'])).types) {
      if (type.kind === events.kind) continue;
      this.stale.add(pathOf(type));
      this.scopes.set(pathOf(type), type.namespaced);
    }
  }

  async refresh() {
    const paths = [...this.stale];
    this.stale.clear();
    await Promise.all(paths.map((path) => this.relist(path)));
  }

  async relist(path) {
    const isLarge = /\/(customresourcedefinitions|clusterroles|configmaps)$/.test(path);
    const headers = isLarge ? { accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1' } : {};
    const list = await this.real.json({ method: 'GET', path, headers }).catch(ignoreNotFound);
    if (!list) return void (this.lists.delete(path) && this.changes++);
    const items = list.items ?? [];
    const versions = items.map(({ metadata }) => metadata.resourceVersion).join();
    if (versions === this.lists.get(path)?.versions) return;
    const type = BUILT_IN_TYPES.find((each) => pathOf(each) === path) ?? {
      apiVersion: list.apiVersion,
      kind: list.kind.replace(/List$/, ''),
      plural: path.split('/').at(-1),
      namespaced: this.scopes.get(path),
    };
    this.lists.set(path, { type, items, versions, revision: ++this.changes });
  }

  types() {
    return [...this.lists.values()].map(({ type }) => type);
  }

  objects(type) {
    return this.lists.get(pathOf(type))?.items ?? [];
  }

  revision(type) {
    return type ? (this.lists.get(pathOf(type))?.revision ?? 0) : this.changes;
  }

  now() {
    return new Date();
  }

  /** The connection is the whole file's. */
  close() {}
}
