import type { KubeObject, ObjectName } from '../kube/objects.js';
import { namespacedType, type Sync } from './sync.js';

export interface ApplicationSet extends KubeObject {
  spec?: {
    strategy?: { type?: string };
    ignoreApplicationDifferences?: { name?: string; jsonPointers?: string[]; jqPathExpressions?: string[] }[];
  };
}

export const applicationSets = namespacedType<ApplicationSet>('argoproj.io/v1alpha1', 'ApplicationSet');

const AUTOMATED = '/spec/syncPolicy/automated';

export function applicationSetOf({ metadata: { namespace, ownerReferences = [] } }: Sync): ObjectName | undefined {
  const owner = ownerReferences.find(({ kind }) => kind === applicationSets.kind);
  return owner && { namespace, name: owner.name };
}

/** Why the ApplicationSet would end a hold on its Application, if it would. */
export function whyItEndsHolds({ metadata, spec }: ApplicationSet, application: Sync): string | undefined {
  const title = `its ApplicationSet ${metadata.name}`;
  if (spec?.strategy?.type === 'RollingSync') return `${title} starts its syncs, by the strategy RollingSync`;
  const ignored = (spec?.ignoreApplicationDifferences ?? [])
    .filter(({ name }) => !name || name === application.metadata.name)
    .flatMap(({ jsonPointers = [], jqPathExpressions = [] }) => [
      ...jsonPointers,
      ...jqPathExpressions.map((path) => path.trim().replaceAll('.', '/')),
    ]);
  return ignored.some((path) => path && `${AUTOMATED}/`.startsWith(`${path}/`))
    ? undefined
    : `${title} would turn it on again. Add { jsonPointers: [${AUTOMATED}] } to its ignoreApplicationDifferences`;
}
