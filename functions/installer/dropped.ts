import { UserError } from '../../shared/errors.js';
import { clusterRoles } from '../../shared/kube/builtins.js';
import { ignoreNotFound } from '../../shared/kube/errors.js';
import { keyOf, type KubeObject, pathOf, refTo } from '../../shared/kube/objects.js';
import { groupOf } from '../../shared/names.js';
import { MINUTE } from '../../shared/time/duration.js';
import { catalog } from '../catalog.js';
import { isPassing } from './retry.js';
import type { Site } from './site.js';

/** With its function gone, nothing would release a capability's finalizers, policies, holds or paused Deployments. */
export async function checkDropped({ installation, kube, withRetries }: Site): Promise<void> {
  for (const { name, kinds } of catalog.filter((each) => !installation.capabilities.includes(each.name))) {
    const wasInstalled = await withRetries(MINUTE, isPassing, () => kube.get(clusterRoles, { name: groupOf(name) }));
    if (!wasInstalled) continue;
    for (const kind of kinds) {
      const request = { method: 'GET', path: pathOf(kind, {}), query: { limit: '1' } } as const;
      const page = await withRetries(MINUTE, isPassing, () =>
        kube.request<{ items: KubeObject[] }>(request).catch(ignoreNotFound),
      );
      const [left] = page?.items ?? [];
      if (left)
        throw new UserError(
          `The setting capabilities no longer has ${name}, but the cluster still has ${keyOf(refTo(kind, left.metadata))}.` +
            ` Put ${name} back and deploy. To be rid of it, delete its resources, and only then take it out.`,
        );
    }
  }
}
