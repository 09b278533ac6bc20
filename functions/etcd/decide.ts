import { digestOf } from '../../shared/digest.js';
import { pending, stalled } from '../../shared/engine/findings.js';
import { after, soonestAfter } from '../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../shared/time/duration.js';
import { growthStep, isBeingReshaped, progressOf } from './changes.js';
import {
  asWantedOf,
  objectionToCluster,
  objectionToVersion,
  QUORUM_PATIENCE,
  savedOf,
  servingOf,
  statusOf,
} from './findings.js';
import { founding, restoring, SERVING } from './founding.js';
import { clusterIdIn, isDown, votersIn } from './members.js';
import { hasSnapshotSince, nextSnapshotAt, scheduledStep, snapshotStep, TRY_AGAIN } from './snapshotting.js';
import type { EtcdDecision, EtcdSituation, Memo, Observed, Scene, Seen } from './state.js';
import { creation, eviction } from './steps.js';
import { upkeepStep } from './upkeep.js';

/** Nothing tells of a change inside etcd. */
const LOOK_AGAIN = { busy: 3 * SECOND, waiting: 30 * SECOND, atRest: 5 * MINUTE };
/** etcd takes no change of members until all have been connected for five seconds. */
const AFTER_REFUSAL = 3 * SECOND;

export function decideEtcd(situation: EtcdSituation): EtcdDecision {
  const { resource, seen, now } = situation;
  const decision =
    'lacking' in seen
      ? preparing(situation, seen)
      : deciding({ ...situation, seen, memo: remembered(situation.memo ?? {}, seen, now.getTime()) });
  const { memo = situation.memo ?? {}, findings, status, wakeAt } = decision;
  const state = digestOf([resource.metadata.generation, status?.members]);
  const still = memo.still?.state === state ? memo.still : { state, since: now.getTime() };
  const isBusy =
    findings.some((each) => each.state !== 'met') || ('members' in seen && seen.members.some(({ seat }) => !seat));
  const wait = !isBusy
    ? LOOK_AGAIN.atRest
    : now.getTime() - still.since < MINUTE
      ? LOOK_AGAIN.busy
      : LOOK_AGAIN.waiting;
  return { ...decision, memo: { ...memo, still }, wakeAt: soonestAfter(now, [after(now, wait), wakeAt]) };
}

function preparing(situation: EtcdSituation, { names, lacking, obstacle }: Exclude<Seen, Observed>): EtcdDecision {
  const message = `It waits for the Certificates ${names.serverSecret} and ${names.clientSecret}.`;
  return {
    findings: [obstacle ? stalled(SERVING, obstacle) : pending(SERVING, { reason: 'NoCertificate', message })],
    steps: lacking.map(({ type, name, spec }) => creation(situation, type, name, { spec })),
  };
}

const deciding = (scene: Scene): EtcdDecision => ({
  ...decideOn(scene),
  status: statusOf(scene),
  memo: scene.memo,
  wakeAt: nextSnapshotAt(scene),
});

function remembered(memo: Memo, seen: Observed, now: number): Memo {
  const { quorum, members } = seen;
  const survivor = votersIn(seen).find(({ status }) => status)?.status;
  const silent = quorum ? members.filter((member) => isDown(member) && !isBeingReshaped(member, seen)) : [];
  return {
    ...memo,
    clusterId: memo.clusterId ?? quorum?.clusterId ?? (survivor && clusterIdIn(survivor)),
    noQuorumSince: quorum ? undefined : (memo.noQuorumSince ?? now),
    silentSince: Object.fromEntries(silent.map(({ ordinal }) => [ordinal, memo.silentSince?.[ordinal] ?? now])),
    refusal: now - (memo.refusal?.at ?? 0) < MINUTE ? memo.refusal : undefined,
  };
}

function decideOn(scene: Scene): EtcdDecision {
  const { seen, memo, now } = scene;
  const seed = seen.quorum ? undefined : seen.members.find(({ record }) => record?.phase === 'restoring');
  if (seed || seen.members.length === 0) {
    const { finding, step } = seed ? restoring(seed, scene) : founding(scene);
    return { findings: [finding], steps: step && [step] };
  }
  const meddling = objectionToCluster(scene);
  if (meddling) return { findings: [stalled(SERVING, meddling)] };

  const objection = objectionToVersion(seen);
  const { step: planned, doing, ...wishes } = progressOf(scene, objection !== undefined);
  const [serving, asWanted] = [servingOf(scene), asWantedOf(scene, objection, doing)];
  const change = planned ?? growthStep(scene);
  const isTooSoon = change && 'change' in change && now.getTime() - (memo.refusal?.at ?? 0) < AFTER_REFUSAL;
  const spent = seen.restore?.pod?.metadata.deletionTimestamp ? undefined : seen.restore?.pod;
  const step = (spent && eviction(spent)) ?? upkeepStep(scene) ?? (isTooSoon ? undefined : change) ?? savingStep(scene);
  const saved = savedOf(scene);
  return {
    ...wishes,
    findings: asWanted.state === 'met' ? [serving, saved, asWanted] : [serving, asWanted, saved],
    steps: step && [step],
  };
}

/** When the quorum is lost, what a survivor knows is saved before that goes too. */
function savingStep(scene: Scene) {
  const { seen, memo, now } = scene;
  if (seen.quorum)
    return memo.snapshot && now.getTime() - memo.snapshot.triedAt >= TRY_AGAIN
      ? snapshotStep(scene)
      : scheduledStep(scene);
  const isLost = now.getTime() - (memo.noQuorumSince ?? Infinity) >= QUORUM_PATIENCE / 2;
  return isLost && !hasSnapshotSince(memo.noQuorumSince, scene) ? snapshotStep(scene) : undefined;
}
