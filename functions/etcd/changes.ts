import { sameJson } from '../../shared/collections.js';
import { digestOf } from '../../shared/digest.js';
import { type Change, type Progress, progressThrough } from '../../shared/engine/plans/stages.js';
import { parseDuration } from '../../shared/time/duration.js';
import { compareVersions } from '../../shared/versions.js';
import { DEFAULTS } from './kind.js';
import {
  hasVolume,
  isDown,
  isHealthy,
  isShaped,
  isWhole,
  learnerIn,
  lowestVersion,
  majorityOf,
  votersIn,
} from './members.js';
import { hasSnapshotSince, snapshotStep } from './snapshotting.js';
import type { EtcdStep, Member, Observed, Scene } from './state.js';
import { addition, eviction, handover, promotion, recording, removal } from './steps.js';
import { awaitsVolume } from './upkeep.js';

// Who joins, who leaves and who is restarted: one at a time, and never at the cost of the quorum.

const ROLL = 'restart as';

/** One member cannot be restarted and keep a quorum, so for that time it gets two more. */
export function votersWanted({ resource, plans }: Scene): number {
  const isRolling = plans?.run?.phase === 'Running' && plans.run.plan.intent.startsWith(ROLL);
  return Math.max(resource.spec.size ?? DEFAULTS.size, isRolling ? 3 : 1);
}

/** One whose claim is being deleted still votes, and is relieved before it goes. */
export const shortfallOf = (scene: Scene): number =>
  votersWanted(scene) - votersIn(scene.seen).filter(hasVolume).length;

/** A learner has no vote, so one that never starts costs nothing. */
export function growthStep(scene: Scene): EtcdStep | undefined {
  const { seen } = scene;
  if (shortfallOf(scene) <= 0 || !isWhole(seen)) return undefined;
  const learner = learnerIn(seen);
  if (learner) return isHealthy(learner, seen) && hasVolume(learner) ? promotion(learner) : undefined;
  const ordinal = Math.max(...seen.members.map((member) => member.ordinal)) + 1;
  return addition(seen.names.member(ordinal), seen.names.peerUrl(ordinal));
}

/** Whatever is to stop the leader first moves the lead, which spares clients an election. */
function unlessLeading(member: Member, { seen }: Scene, step: EtcdStep): EtcdStep | undefined {
  if (member !== seen.quorum?.leader) return step;
  const successor = votersIn(seen).find((each) => each !== member && hasVolume(each) && isHealthy(each, seen));
  return successor && handover(successor);
}

function removalOf(member: Member, scene: Scene): EtcdStep | undefined {
  const { seen } = scene;
  const rest = votersIn(seen).filter((each) => each !== member);
  const healthy = rest.filter((each) => isHealthy(each, seen)).length;
  const needed = member.seat?.isLearner || isDown(member) ? majorityOf(rest.length) : rest.length;
  return healthy >= needed ? unlessLeading(member, scene, removal(member)) : undefined;
}

/** If it fell in a restart that the others have not had, the spec is to blame, and a new member would fall too. */
export const fellInRestart = ({ record }: Member, { quorum }: Observed): boolean =>
  !sameJson(record?.shape, quorum?.leader.record?.shape);

/** Its silence does not count towards replacing it, also while it waits for the pod that takes a bad spec back. */
export function isBeingReshaped(member: Member, seen: Observed): boolean {
  const { record, pod } = member;
  const hasFormerPod = record && pod && !pod.metadata.deletionTimestamp && !isShaped(pod, record.shape);
  return fellInRestart(member, seen) || Boolean(hasFormerPod);
}

function isLost(member: Member, scene: Scene): boolean {
  const { resource, memo, now } = scene;
  if (!member.seat || !isDown(member) || awaitsVolume(member, scene)) return false;
  const silentFor = now.getTime() - (memo.silentSince?.[member.ordinal] ?? Infinity);
  const isOverdue = silentFor >= parseDuration(resource.spec.replaceAfter ?? DEFAULTS.replaceAfter);
  return !hasVolume(member) || (isOverdue && !member.seat.isLearner);
}

/** It is removed before another joins: with it, one more voter would raise the quorum and not the living. */
function replacement(scene: Scene): Change<EtcdStep>[] {
  return scene.seen.members.map((member) => ({
    intent: `replace ${member.name}`,
    message: `${member.name} is lost.`,
    isUrgent: true,
    stages: [
      {
        name: 'remove',
        description: `Remove ${member.name}, so that a new member can join`,
        isDone: !isLost(member, scene),
        next: removalOf(member, scene),
      },
    ],
  }));
}

function shrinking(scene: Scene): Change<EtcdStep> {
  const { seen } = scene;
  const [voters, shortfall] = [votersIn(seen), shortfallOf(scene)];
  const spare = shortfall < 0 ? voters.filter((each) => each !== seen.quorum?.leader) : [];
  const doomed =
    shortfall <= 0 ? (learnerIn(seen) ?? spare.find(isDown) ?? voters.find((each) => !hasVolume(each))) : undefined;
  const leaving = doomed ?? spare.at(-1);
  const size = votersWanted(scene);
  return {
    intent: `size ${size}`,
    message: `It has more members than ${size}.`,
    stages: [
      {
        name: 'remove',
        description: `Remove members, one at a time, until there are ${size}`,
        isDone: !leaving,
        next: seen.quorum && leaving && removalOf(leaving, scene),
      },
    ],
  };
}

function restartOf(member: Member, scene: Scene): EtcdStep | undefined {
  const { seen } = scene;
  const { record, set, pod } = member;
  const isSafe = isWhole(seen) && !learnerIn(seen) && votersIn(seen).length >= 3 && shortfallOf(scene) <= 0;
  const costsNothing = isDown(member) || member.seat?.isLearner;
  if (!record || !(costsNothing || isSafe)) return undefined;
  if (!sameJson(record.shape, seen.shape))
    return unlessLeading(
      member,
      scene,
      recording(member, { ...record, shape: seen.shape }, `the shape ${digestOf(seen.shape)}`, scene),
    );
  const isAllowed = costsNothing || (seen.budget?.status?.disruptionsAllowed ?? 0) > 0;
  const isTemplateSeen = set?.status?.observedGeneration === set?.metadata.generation;
  return pod && !pod.metadata.deletionTimestamp && isAllowed && isTemplateSeen
    ? unlessLeading(member, scene, eviction(pod))
    : undefined;
}

function rolling(scene: Scene): Change<EtcdStep> {
  const { seen, plans } = scene;
  const { shape, quorum } = seen;
  const outdated = seen.members.filter(
    ({ record, pod }) =>
      record && record.phase !== 'removed' && (!sameJson(record.shape, shape) || (pod && !isShaped(pod, shape))),
  );
  const turnOf = (member: Member) =>
    isDown(member) ? 0 : sameJson(member.record?.shape, shape) ? 1 : member === quorum?.leader ? 3 : 2;
  const [first] = outdated.toSorted((a, b) => turnOf(a) - turnOf(b));
  const isUpgrade = compareVersions(lowestVersion(seen) ?? shape.version, shape.version) < 0;
  const isSaved =
    !first || !isUpgrade || hasSnapshotSince(plans?.run?.phase === 'Running' ? plans.starts.at(-1) : undefined, scene);
  return {
    intent: `${ROLL} ${digestOf(shape)}`,
    message: isUpgrade ? `Upgrade to ${shape.version}.` : 'The members are not as the spec or their CA has them.',
    stages: [
      ...(isUpgrade
        ? [{ name: 'snapshot', description: 'Take a snapshot', isDone: isSaved, next: snapshotStep(scene) }]
        : []),
      {
        name: 'restart',
        description: 'Restart the members, one at a time, the leader last',
        isDone: !first,
        next: first && restartOf(first, scene),
      },
    ],
  };
}

/** A version that is refused still leaves a lost member to be replaced. */
export function progressOf(scene: Scene, isRefused: boolean): Progress<EtcdStep> {
  const { resource, seen, plans } = scene;
  const { namespace, name, uid } = resource.metadata;
  const changes = [...replacement(scene), shrinking(scene), ...(isRefused ? [] : [rolling(scene)])];
  const isAtRest = !plans?.run?.plan.intent.startsWith(ROLL) || plans.run.stage !== 'restart' || isWhole(seen);
  return progressThrough(changes, plans, { target: { kind: resource.kind, namespace, name, uid }, isAtRest });
}
