import { digestOf } from '../../../shared/digest.js';
import type { Writers } from '../../../shared/engine/clients.js';
import { typeAmong } from '../../../shared/engine/plans/object-action.js';
import type { Step } from '../../../shared/engine/reconciler.js';
import { pods } from '../../../shared/kube/builtins.js';
import { controllerOf, keyOf } from '../../../shared/kube/objects.js';
import { GROUP } from '../../../shared/names.js';
import { MINUTE } from '../../../shared/time/duration.js';
import type { Workload } from '../../../shared/workloads/types.js';
import {
  replicaSets,
  REVISION_LABEL,
  rolloutOf,
  whyItCannotRoll,
  WORKLOAD_TYPES,
} from '../../../shared/workloads/workload.js';
import { containersWith, hasSize, sizeOf } from './size.js';
import type { Subject } from './state.js';

// A new template would replace pods that were just resized. So its rollout is held for a moment, while the ReplicaSet
// or the pods are made to say what is true: that they are of the new template. If that fails, the rollout goes ahead.

/** A label, since a Deployment's annotations are copied to its ReplicaSets and back. */
const HOLD_LABEL = `${GROUP}/resizing`;
const LONGEST_HOLD = MINUTE;
const ABOVE_EVERY_ORDINAL = 2 ** 31 - 1;

export type HoldStep = Step & { action: 'keepPods' | 'releaseRollouts' };

export const isHeld = ({ metadata }: Workload): boolean => metadata.labels?.[HOLD_LABEL] !== undefined;

const rollouts = ({ kind }: Workload, areHeld: boolean) =>
  kind === 'Deployment'
    ? { paused: areHeld || null }
    : { updateStrategy: { rollingUpdate: { partition: areHeld ? ABOVE_EVERY_ORDINAL : 0 } } };

/** All of the template but its size, and the revision that a StatefulSet's pods are of. */
function markOf({ spec: { template } }: Workload, revision = ''): string {
  const unsized = containersWith(
    template.spec,
    sizeOf(template.spec).map(({ name }) => ({ name, requests: {}, limits: {} })),
  );
  return `${digestOf([template.metadata, { ...template.spec, ...unsized }])}.${revision.split('-').at(-1) || 0}`;
}

/** What to patch along with the template. Nothing, if a rollout or a pause of someone else's is under way. */
export function holdFor(workload: Workload): { metadata: object; spec: object } | undefined {
  if (isHeld(workload) || whyItCannotRoll(workload) || !rolloutOf(workload).isUpdated) return undefined;
  return {
    metadata: { labels: { [HOLD_LABEL]: markOf(workload, workload.status?.updateRevision) } },
    spec: rollouts(workload, true),
  };
}

/** What does not yet say that it is of the new template, though it differs from that in nothing but a size it now has. */
function behindOf({ workload, pods, replicaSets }: Subject) {
  const { kind, metadata, spec, status = {} } = workload;
  const size = sizeOf(spec.template.spec);
  const active = replicaSets.filter((each) => controllerOf(each)?.uid === metadata.uid && each.spec.replicas);
  const isObserved = status.observedGeneration === metadata.generation;
  const formerPods = pods.filter(({ metadata: { labels } }) => {
    const revision = labels?.[REVISION_LABEL];
    return revision !== status.updateRevision && markOf(workload, revision) === metadata.labels?.[HOLD_LABEL];
  });
  return {
    replicaSets: active.length === 1 ? active.filter((each) => !hasSize(each.spec.template.spec, size)) : [],
    pods: kind === 'StatefulSet' && isObserved ? formerPods : [],
  };
}

/** Owed, so that no pause, failure or deletion can leave a workload unable to roll out. */
export function stepsToRelease(subject: Subject, heldFor: number): HoldStep[] {
  const { kind, metadata } = subject.workload;
  const step = { target: keyOf({ kind, ...metadata }), isCompensating: true };
  const behind = behindOf(subject);
  if (behind.replicaSets.length + behind.pods.length > 0)
    return [
      { ...step, action: 'keepPods', reason: 'PodsKept', message: 'Marked the pods as being of the new template.' },
    ];
  // Its status shows that the controller has seen the marks. Before that, it would replace the pods after all.
  if (!rolloutOf(subject.workload).isUpdated && heldFor < LONGEST_HOLD) return [];
  return [
    { ...step, action: 'releaseRollouts', reason: 'RolloutsReleased', message: 'Let the workload roll out again.' },
  ];
}

export async function keepPods(subject: Subject, write: Writers): Promise<void> {
  const { spec, status } = subject.workload;
  const behind = behindOf(subject);
  for (const each of behind.replicaSets) {
    const containers = containersWith(each.spec.template.spec, sizeOf(spec.template.spec));
    await write.patch(replicaSets, each.metadata, { spec: { template: { spec: containers } } });
  }
  for (const { metadata } of behind.pods)
    await write.patch(pods, metadata, { metadata: { labels: { [REVISION_LABEL]: status?.updateRevision } } });
}

export async function releaseRollouts({ workload }: Subject, write: Writers): Promise<void> {
  const changes = { metadata: { labels: { [HOLD_LABEL]: null } }, spec: rollouts(workload, false) };
  await write.patch(typeAmong(WORKLOAD_TYPES, workload.kind), workload.metadata, changes);
}
