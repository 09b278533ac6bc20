import { sameJson } from '../../collections.js';
import type { HandBackScope } from '../../kube/hand-back.js';
import { lastOtherManager } from '../../kube/managers.js';
import type { KubeObject, ObjectRef, ResourceType } from '../../kube/objects.js';
import type { Reader } from '../clients.js';
import type { PlanAction, Reading, Target } from './plan.js';

export const titleOf = ({ kind, name }: ObjectRef): string => `${kind} ${name}`;

export const targetOf = ({ kind, metadata: { namespace, name, uid } }: KubeObject): Target => ({
  kind,
  namespace,
  name,
  uid,
});

export function typeAmong<T extends KubeObject>(types: ResourceType<T>[], kind: string): ResourceType<T> {
  const type = types.find((each) => each.kind === kind);
  if (!type) throw new Error(`${kind} is not one of ${types.map((each) => each.kind).join(', ')}.`);
  return type;
}

/** Gets the object with the target's uid. Returns undefined if it has been deleted or recreated, or is terminating. */
export async function pinned<T extends KubeObject>(
  types: ResourceType<T>[],
  target: Target,
  read: Reader,
): Promise<T | undefined> {
  const object = await read.getUntracked(typeAmong(types, target.kind), target);
  return object?.metadata.uid === target.uid && !object.metadata.deletionTimestamp ? object : undefined;
}

interface ObjectActionParts<Args, T extends KubeObject> {
  types: ResourceType<T>[];
  /** The part that it changes, as the audit trail shows it. */
  valueOf: (object: T, args: Args) => unknown;
  wanted: (args: Args) => unknown;
  /** A merge patch. */
  changes: (object: T, args: Args, cluster: string) => Record<string, unknown> | Promise<Record<string, unknown>>;
  undo?: PlanAction<Args>['undo'];
  remarkOn?: (object: T, args: Args) => string | undefined;
  /** Which fields go back to whoever applies the object. Without it, Outrigger keeps them. */
  handsBack?: (args: Args, object: T) => HandBackScope | undefined;
}

/** An action that is one patch of one object, at the version that was read. */
export const objectAction = <Args, T extends KubeObject>({
  types,
  valueOf,
  wanted,
  changes,
  undo,
  remarkOn,
  handsBack,
}: ObjectActionParts<Args, T>): PlanAction<Args, Reading & { object: T }> => ({
  async read({ target, args }, read) {
    const object = await pinned(types, target, read);
    return (
      object && {
        object,
        value: valueOf(object, args),
        changedBy: lastOtherManager(object),
        remark: remarkOn?.(object, args),
      }
    );
  },
  reached: ({ args }, { value }) => sameJson(value, wanted(args)),
  async apply({ target, args }, { object }, write) {
    const patch = await changes(object, args, write.cluster.alias);
    const [type, scope] = [typeAmong(types, target.kind), handsBack?.(args, object)];
    const written = scope ? write.patchForOwner(type, object, patch, scope) : write.patch(type, object.metadata, patch);
    return valueOf(await written, args);
  },
  undo,
});
