import { keyOf, type KubeObject, type Manifest, refTo, type ResourceType } from '../../../shared/kube/objects.js';
import { capitalized } from '../../../shared/words.js';
import type { ObjectStep, Write } from '../steps.js';
import type { Move } from '../target.js';

type Words = Pick<ObjectStep, 'action' | 'message' | 'before' | 'to'>;

const step = ({ action, ...words }: Words, { metadata }: Manifest | KubeObject, write: Write): ObjectStep => ({
  action,
  ...words,
  write,
  target: keyOf(refTo(write.type, metadata)),
  reason: capitalized(action),
});

export const creating = (type: ResourceType, fields: Omit<Manifest, 'apiVersion' | 'kind'>, words: Words) => {
  const create = { apiVersion: type.apiVersion, kind: type.kind, ...fields } as Manifest;
  return step(words, create, { type, create });
};

export const patching = (type: ResourceType, object: KubeObject, changes: Record<string, unknown>, words: Words) =>
  step(words, object, { type, patch: object, changes });

export const removing = (type: ResourceType, object: KubeObject, words: Words) =>
  step(words, object, { type, remove: object });

/** For steps that proxies need time to hear of. No steps make no move. */
export const stirring = (steps: ObjectStep[]): Move | undefined =>
  steps.length > 0 ? { steps, stirs: true } : undefined;

export const quietly = (steps: ObjectStep[]): Move | undefined => (steps.length > 0 ? { steps } : undefined);

export const awaiting = (waitsFor: string | undefined | false): Move | undefined =>
  waitsFor ? { waitsFor, stirs: true } : undefined;

/** The move, if there is one, but only once what came before it has settled. */
export const onceSettled = (isSettled: boolean, move: Move | undefined): Move | undefined =>
  move && !isSettled ? { waitsFor: 'the last change to reach every proxy' } : move;
