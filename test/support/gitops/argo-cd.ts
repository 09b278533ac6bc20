import { isRecord, sameJson } from '../../../shared/collections.js';
import { apiGroupOf } from '../../../shared/kube/objects.js';
import { mergePatch } from '../../../shared/kube/merge-patch.js';

const REFRESH = 'argocd.argoproj.io/refresh';
const APPLIER = 'argocd-controller';

const contains = (live, wanted) =>
  isRecord(wanted) || Array.isArray(wanted)
    ? Object.entries(wanted).every(([key, part]) => contains(live?.[key], part))
    : live === wanted;

/**
 * Argo CD's two controllers, for the Applications and ApplicationSets of one namespace. They act only in `tick`. As in
 * Argo CD 3.4:
 * - Git is asked for its newest commit only by `poll`, or for the refresh annotation.
 * - An operation goes on after automated sync is disabled, and applies its commit again at each retry.
 * - Automated sync does not try a commit again whose operation failed or was terminated.
 * - An ApplicationSet resets the spec of its Applications, except what it ignores, and removes their annotations.
 */
export class ArgoCd {
  /** `destination` is where the workloads go, if that is another cluster. */
  constructor(place, git, destination = place) {
    Object.assign(this, { place, git, destination, revision: 0 });
  }

  poll() {
    this.revision = this.git.head;
  }

  async tick() {
    for (const set of await this.place.list('ApplicationSet')) await this.generate(set);
    for (const { metadata } of await this.place.list('Application')) {
      const application = await this.place.get('Application', metadata.name);
      await (application.operation ? this.operate(application) : this.refresh(application));
    }
  }

  async generate({ apiVersion, metadata: { name, uid }, spec: { template, ignoreApplicationDifferences = [] } }) {
    const live = await this.place.get('Application', name);
    const ownerReferences = [{ apiVersion, kind: 'ApplicationSet', name, uid, controller: true }];
    if (!live) return this.place.create('Application', name, { metadata: { ownerReferences }, spec: template.spec });
    const isIgnored = ignoreApplicationDifferences.some(({ jsonPointers }) =>
      jsonPointers[0].startsWith('/spec/syncPolicy'),
    );
    const spec = { ...template.spec, ...(isIgnored && { syncPolicy: live.spec.syncPolicy }) };
    const foreign = Object.keys(live.metadata.annotations ?? {}).filter((key) => key !== REFRESH);
    if (foreign.length === 0 && sameJson(spec, live.spec)) return;
    const annotations = Object.fromEntries(foreign.map((key) => [key, null]));
    const patch = { metadata: { annotations }, spec: mergePatch(live.spec, spec) };
    await this.place.patch('Application', name, patch, { fieldManager: 'argocd-applicationset-controller' });
  }

  async refresh(application) {
    const { metadata, spec, status = {} } = application;
    if (metadata.annotations?.[REFRESH]) this.poll();
    const manifests = this.manifestsOf(application, this.revision);
    const live = await Promise.all(manifests.map((each) => this.placeOf(each).get(each.kind, each.metadata.name)));
    const isSynced = contains(live, manifests);
    const { automated } = spec.syncPolicy ?? {};
    const last = status.operationState;
    const wasTried = last?.syncResult?.revision === this.revision && last.syncResult.path === spec.source.path;
    const maySync = !wasTried || (last.phase === 'Succeeded' && automated?.selfHeal);
    const resources = manifests.map((each) => ({
      group: apiGroupOf(each),
      kind: each.kind,
      namespace: each.metadata.namespace,
      name: each.metadata.name,
    }));
    await this.update(application, {
      ...(metadata.annotations?.[REFRESH] && { metadata: { annotations: { [REFRESH]: null } } }),
      ...(automated &&
        !isSynced &&
        maySync && { operation: { initiatedBy: { automated: true }, sync: { revision: this.revision } } }),
      status: { resources, reconciledAt: 'now', sync: { status: isSynced ? 'Synced' : 'OutOfSync' } },
    });
  }

  /** An operation begins in one tick, and applies in the next. */
  async operate(application) {
    const { operation, spec, status } = application;
    const { phase, syncResult } = status.operationState ?? {};
    const end = (operationState) => this.update(application, { operation: null, status: { operationState } });
    if (phase === 'Terminating') return end({ phase: 'Failed', message: 'Operation terminated' });
    if (phase !== 'Running') {
      const result = { revision: operation.sync.revision ?? this.git.head, path: spec.source.path };
      return this.update(application, {
        status: { operationState: { phase: 'Running', message: '', syncResult: result } },
      });
    }
    for (const manifest of this.manifestsOf(application, syncResult.revision)) await this.apply(manifest, spec);
    if (!this.git.commits[syncResult.revision].failsItsHook) await end({ phase: 'Succeeded' });
  }

  apply(manifest, { syncPolicy }) {
    const place = this.placeOf(manifest);
    return syncPolicy?.syncOptions?.includes('ServerSideApply=true')
      ? place.apply(manifest, APPLIER)
      : place.kubectl(['apply', `--field-manager=${APPLIER}`, '-f', '-'], JSON.stringify(manifest));
  }

  manifestsOf({ metadata: { namespace, name }, spec }, revision) {
    return this.git.manifestsAt(revision, spec.source.path).map(({ metadata, ...manifest }) => {
      const id = `${namespace}_${name}:${apiGroupOf(manifest)}/${manifest.kind}:${metadata.namespace}/${metadata.name}`;
      return { ...manifest, metadata: { ...metadata, annotations: { 'argocd.argoproj.io/tracking-id': id } } };
    });
  }

  placeOf({ kind }) {
    return kind.startsWith('Application') ? this.place : this.destination;
  }

  update({ metadata }, patch) {
    return this.place.patch('Application', metadata.name, patch, { fieldManager: 'argocd-application-controller' });
  }
}
