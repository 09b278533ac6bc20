import { RESTORED_ROOT_ANNOTATION } from '../../certificates/definition.js';
import { clusterRoleBindings, namespaces, serviceAccounts } from '../../../shared/kube/builtins.js';
import { isSameType } from '../../../shared/kube/discovery.js';
import { mergePatch } from '../../../shared/kube/merge-patch.js';
import { controllerOf } from '../../../shared/kube/objects.js';
import { INHERITS_ANNOTATION } from '../../../shared/tenure.js';
import { postgresClusters, postgresDatabases } from '../../postgres/definition.js';
import { isClusterOwn } from '../cluster-own.js';
import { cleaned, without, withoutAddress, withoutNodePorts } from './clean.js';
import { firstDifference, firstLoss } from './compare.js';
import type { Job } from './job.js';
import { beyondEdit, type ObjectResult } from './report.js';
import type { AnyObject, Item, Wanted } from './shapes.js';

/** Without what an object that exists keeps as it has it, whatever the backup says. */
function essenceOf({ type }: Item, wanted: Wanted): Wanted {
  const { name, labels } = wanted.metadata;
  const annotations = without(wanted.metadata.annotations, INHERITS_ANNOTATION, RESTORED_ROOT_ANNOTATION) ?? {};
  const essence = { ...wanted, metadata: { name, labels, annotations } };
  if (isSameType(type, postgresClusters)) return { ...essence, spec: without(wanted.spec, 'source', 'adopt') };
  if (isSameType(type, postgresDatabases)) return { ...essence, spec: without(wanted.spec, 'originalNamespace') };
  return wanted.kind === 'Service' && wanted.apiVersion === 'v1' ? withoutNodePorts(withoutAddress(essence)) : essence;
}

const isHistory = ({ type, original }: Item, existing: AnyObject): boolean =>
  type.apiVersion === 'apps/v1' &&
  !['StatefulSet', 'Deployment'].includes(type.kind) &&
  Boolean(controllerOf(existing) && controllerOf(original));

/** Of a cluster-scoped object that comes along only because a namespace needs it. Others use it too, so it stays. */
function resultForNeeded({ type, wanted }: Item, existing: AnyObject): ObjectResult {
  const isUnbound = isSameType(type, clusterRoleBindings) && firstLoss(wanted.subjects, existing.subjects ?? []);
  return isUnbound
    ? { result: 'conflict', remark: 'it does not bind the restored service accounts. Add them to it' }
    : { result: 'skip', remark: 'it is there' };
}

/** Compares an object that exists with the backup's, and overwrites it if the Restore says so. */
export async function reconcileExisting(item: Item, existing: AnyObject, job: Job): Promise<ObjectResult> {
  const { order, destination, targets, begun } = job;
  const { type, wanted } = item;
  if (item.isOnlyNeeded) return resultForNeeded(item, existing);
  const found = { ...cleaned(type, existing, new Map()), ...(item.hasOrdinaryStatus && { status: existing.status }) };
  const [present, desired] = [essenceOf(item, found), essenceOf(item, wanted)];
  const difference = firstDifference(present, desired)?.join('.');
  if (!difference) return { result: 'skip', remark: 'it is there, and the same' };
  if (isHistory(item, existing)) return { result: 'skip', remark: 'its controller has made it again' };

  const overwrites = order.existingResourcePolicy === 'update';
  if (isClusterOwn(existing) && (!overwrites || begun.isFromAnotherCluster))
    return { result: 'skip', remark: 'every cluster makes its own' };
  // The cluster makes this one with each namespace, and is always first.
  const isBlank =
    isSameType(type, serviceAccounts) && wanted.metadata.name === 'default' && !existing.metadata.managedFields?.length;
  // A copy must not turn what the whole cluster shares towards itself.
  const isShared = !type.namespaced && !isSameType(type, namespaces) && [...targets].some(([from, to]) => from !== to);
  if (!isBlank && (!overwrites || isShared)) return { result: 'conflict', remark: `it differs in ${difference}` };
  if (!(await destination.may('patch', type, wanted.metadata.namespace))) return beyondEdit(type);
  if (!order.dryRun) {
    const patch = mergePatch(present, desired) as Record<string, unknown>;
    await destination.updater.patch(type, existing.metadata, patch);
  }
  return isBlank ? { result: 'create' } : { result: 'update', remark: `it differed in ${difference}` };
}
