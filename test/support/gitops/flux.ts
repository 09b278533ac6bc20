import { apiGroupOf } from '../../../shared/kube/objects.js';
import { rolloutOf } from '../../../shared/workloads/workload.js';

const MANAGER = 'kustomize-controller';

/**
 * Flux's source and kustomize controllers, for one namespace. They act only in `tick`. As in Flux 2.9:
 * - A source is fetched only by `poll`, or for the annotation requestedAt.
 * - A reconcile that has begun applies its artifact even if the Kustomization is then suspended.
 * - With `wait`, the condition Reconciling stays True during the health checks, which come after the apply.
 */
export class Flux {
  /** The revisions that reconciles have begun with, by the names of their Kustomizations. */
  begun = new Map();
  /** While true, a reconcile that has begun does not get as far as its apply. */
  isSlow = false;

  constructor(place, git) {
    Object.assign(this, { place, git, revision: 0 });
  }

  poll() {
    this.revision = this.git.head;
  }

  /** A reconcile begins in one tick, and applies in the next. */
  async tick() {
    for (const { metadata } of await this.place.list('Kustomization')) {
      const kustomization = await this.place.get('Kustomization', metadata.name);
      if (this.begun.has(metadata.name)) await this.finish(kustomization);
      else if (!kustomization.spec.suspend) await this.begin(kustomization);
    }
    // A fetch takes longer than a reconcile takes to begin.
    for (const { metadata, status } of await this.place.list('GitRepository')) {
      const lastHandledReconcileAt = metadata.annotations?.['reconcile.fluxcd.io/requestedAt'];
      if (lastHandledReconcileAt === status?.lastHandledReconcileAt) continue;
      this.poll();
      await this.place.patch(
        'GitRepository',
        metadata.name,
        { status: { lastHandledReconcileAt } },
        { fieldManager: 'source-controller' },
      );
    }
  }

  begin(kustomization) {
    this.begun.set(kustomization.metadata.name, this.revision);
    return this.report(kustomization, 'Reconciliation in progress');
  }

  async finish(kustomization) {
    if (this.isSlow) return;
    const { metadata, spec } = kustomization;
    const manifests = this.git.manifestsAt(this.begun.get(metadata.name), spec.path);
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': metadata.name,
      'kustomize.toolkit.fluxcd.io/namespace': metadata.namespace,
    };
    const applied = [];
    for (const each of manifests)
      applied.push(await this.place.apply({ ...each, metadata: { ...each.metadata, labels } }, MANAGER));
    this.begun.delete(metadata.name);

    const entries = manifests.map((each) => ({
      id: [each.metadata.namespace, each.metadata.name, apiGroupOf(each), each.kind].join('_'),
    }));
    const isWaiting = spec.wait && applied.some((each) => each.kind === 'Deployment' && !rolloutOf(each).isComplete);
    await this.report(kustomization, isWaiting && 'Running health checks for revision main', {
      inventory: { entries },
    });
  }

  report({ metadata }, message, fields) {
    const conditions = message ? [{ type: 'Reconciling', status: 'True', reason: 'Progressing', message }] : [];
    const status = { conditions, ...fields };
    return this.place.patch('Kustomization', metadata.name, { status }, { fieldManager: 'gotk-kustomize-controller' });
  }
}
