import { digestOf } from '../../shared/digest.js';
import type { Pod } from '../../shared/kube/builtins.js';
import { unscheduledOf } from '../../shared/kube/scheduling.js';
import { compareVersions } from '../../shared/versions.js';
import { containerStatusesOf } from '../../shared/workloads/containers.js';
import { isReady } from '../../shared/workloads/workload.js';
import { SHAPE_ANNOTATION } from './names.js';
import type { Shape } from './record.js';
import type { Member, Observed } from './state.js';

/** etcd refuses proposals when it is this many entries behind. */
const MOST_LAG = 5000;

export const clusterIdIn = ({ header }: { header: { cluster_id: string } }): string =>
  BigInt(header.cluster_id).toString(16).padStart(16, '0');

export const majorityOf = (voters: number): number => Math.floor(voters / 2) + 1;

/** Without a quorum, as they were last known. */
export const votersIn = ({ members, quorum }: Observed): Member[] =>
  members.filter(({ membership, record }) =>
    quorum ? membership && !membership.isLearner : record?.phase === 'voting',
  );

export const learnerIn = ({ members }: Observed): Member | undefined =>
  members.find(({ membership }) => membership?.isLearner);

export const hasVolume = ({ claim }: Member): boolean =>
  claim !== undefined && !claim.metadata.deletionTimestamp && claim.status?.phase !== 'Lost';

/** By its own word and by its kubelet's. If only one of them fails, the fault may be on the way to it. */
export const isDown = ({ status, pod }: Member): boolean => !status && !(pod && isReady(pod));

export function isHealthy({ status, pod }: Member, { quorum }: Observed): boolean {
  const lead = quorum?.leader.status;
  if (!status || !lead || !pod || !isReady(pod) || pod.metadata.deletionTimestamp) return false;
  return status.leader === lead.leader && lead.raftAppliedIndex - status.raftAppliedIndex < MOST_LAG;
}

export const isWhole = (observed: Observed): boolean =>
  observed.quorum !== undefined && votersIn(observed).every((member) => isHealthy(member, observed));

export const isShaped = (
  object: { metadata?: { annotations?: Record<string, string> } } | undefined,
  shape: Shape,
): boolean => object?.metadata?.annotations?.[SHAPE_ANNOTATION] === digestOf(shape);

export const lowestVersion = ({ members }: Observed): string | undefined =>
  members
    .filter(({ record }) => record?.phase !== 'removed')
    .flatMap(({ status, record }) => status?.version ?? record?.ran ?? [])
    .sort(compareVersions)[0];

export function troubleOfPod(pod: Pod): string | undefined {
  const unscheduled = unscheduledOf(pod);
  const waiting = containerStatusesOf(pod).find(({ state }) => state?.waiting)?.state?.waiting?.reason;
  const trouble = pod.metadata.deletionTimestamp
    ? 'stopping'
    : unscheduled
      ? `unscheduled (${unscheduled.message})`
      : waiting && `in ${waiting}`;
  return trouble && `its pod is ${trouble}`;
}

/** Why it is not healthy. */
export function troubleOf(member: Member): string {
  const { pod, status, silence, record } = member;
  if (!hasVolume(member) && record?.phase === 'voting') return 'its volume is gone';
  if (!pod) return 'it has no pod';
  return (
    troubleOfPod(pod) ??
    (status ? 'it is not in step with a leader' : `it does not answer${silence ? ` (${silence})` : ''}`)
  );
}
