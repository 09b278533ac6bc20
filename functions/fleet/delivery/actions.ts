import { unique } from '../../../shared/collections.js';
import type { Writers } from '../../../shared/engine/clients.js';
import type { Action } from '../../../shared/engine/reconciler.js';
import type { Work } from '../../../shared/engine/work.js';
import { KubeError } from '../../../shared/kube/errors.js';
import { asClause } from '../../../shared/words.js';
import { fieldManagerOf, USERS } from '../names.js';
import { describeObject } from '../revision.js';
import type { FleetDelivery } from './kind.js';
import { mayPrune, ownFieldsOf, toApply } from './ownership.js';
import type { DeliveryStep, Entry, Memo, Observation, ObservedInput } from './state.js';

type DeliveryAction<Name> = Action<DeliveryStep & { action: Name }, FleetDelivery, Observation, Memo>;

/** The engine tries again for these. */
const PASSING = [401, 409, 429];

/** Server-side apply answers a field that does not fit the schema with a 500. */
const isFinal = ({ status, message }: KubeError): boolean => status < 500 || message.includes('typed patch object');

function troubleOf(error: unknown, { type, ...metadata }: Entry, now: Date) {
  if (!(error instanceof KubeError) || PASSING.includes(error.status)) throw error;
  // The server may quote what it refuses.
  const cause = type.kind === 'Secret' ? (error.reason ?? `status ${error.status}`) : error.message.slice(0, 400);
  const message = `${describeObject({ kind: type.kind, metadata })} was refused: ${asClause(cause)}.`;
  return { message, at: now.getTime(), isFinal: isFinal(error) };
}

/** Works through them for a slice of time, and unless it is a repair up to a refusal, and remembers how far it got. Gives those that it did. */
async function workThrough(
  { identities, isRepair }: { identities: string[]; isRepair: boolean },
  { memo }: Pick<ObservedInput, 'memo'>,
  inventory: Record<string, Entry>,
  work: Work<Memo>,
  change: (identity: string, entry: Entry) => Promise<Entry | undefined>,
): Promise<string[]> {
  const entries = new Map(Object.entries(inventory));
  const done: string[] = [];
  // What was refused and is not tried now still stands.
  let trouble = memo.trial.trouble?.identities.some((each) => identities.includes(each))
    ? undefined
    : memo.trial.trouble;
  for (const identity of identities) {
    const entry = entries.get(identity);
    if (!entry || (done.length > 0 && work.isSliceOver())) break;
    try {
      const changed = await change(identity, entry);
      if (changed) entries.set(identity, changed);
      else entries.delete(identity);
      done.push(identity);
    } catch (error) {
      trouble = { ...troubleOf(error, entry, work.clock()), identities: [...(trouble?.identities ?? []), identity] };
      if (!isRepair) break;
    }
  }
  await work.remember({ ...memo, inventory: Object.fromEntries(entries), trial: { ...memo.trial, trouble } });
  return done.slice(0, 50);
}

const clientOf = (write: Writers, rollout: string, isRepair: boolean) =>
  write.actingAs(isRepair ? USERS.repair : USERS.apply, fieldManagerOf(rollout));

export const applyObjects: DeliveryAction<'applyObjects' | 'correctDrift'> = async (step, input, write, work) => {
  const current = input as ObservedInput;
  const { name } = current.resource.metadata;
  const items = new Map(current.observed.items.map((item) => [item.identity, item]));
  const inventory = { ...current.memo.inventory };
  for (const { identity, type, manifest } of current.observed.items)
    if (type && step.identities.includes(identity))
      inventory[identity] = {
        ...inventory[identity],
        type,
        namespace: manifest.metadata.namespace,
        name: manifest.metadata.name,
      };
  // Noted first, so that what a crash leaves behind is still pruned.
  await work.remember({ ...current.memo, inventory });

  return workThrough(step, current, inventory, work, async (identity, entry) => {
    const item = items.get(identity);
    if (!item) return entry;
    const live = await clientOf(write, name, step.isRepair).apply(entry.type, toApply(item, entry));
    if (step.action === 'correctDrift') write.count('DriftRepairs');
    return { ...entry, applied: { rendering: current.observed.rendering, fields: ownFieldsOf(live, name) } };
  });
};

export const pruneObjects: DeliveryAction<'pruneObjects'> = async (step, input, write, work) => {
  const { resource, observed, memo: before } = input as ObservedInput;
  const { name } = resource.metadata;
  const kube = clientOf(write, name, step.isRepair);
  const [memo, deleted] = [{ ...before }, [] as string[]];
  await workThrough(step, { memo }, memo.inventory ?? {}, work, async (identity, entry) => {
    const live = await kube.get(entry.type, entry);
    if (live && observed.order.terms.prune && mayPrune(live, name)) {
      await kube.delete(entry.type, live.metadata, 'Background');
      deleted.push(identity);
    } else if (live && step.isRepair) memo.left = unique([...(memo.left ?? []), describeObject(live)]).slice(0, 20);
    return undefined;
  });
  return { deleted: deleted.slice(0, 50) };
};
