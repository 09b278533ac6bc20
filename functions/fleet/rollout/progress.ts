import type { Why } from '../../../shared/engine/findings.js';
import type { Phase } from '../delivery/kind.js';
import { isSelected } from '../revision.js';
import type { FleetRollout } from './kind.js';
import type { Attempt, ClusterProgress, Observed } from './state.js';

export const progressOfClusters = ({ spec }: FleetRollout, { members, orders }: Observed): ClusterProgress[] =>
  members
    .map((member) => ({
      ...member,
      wave: spec.waves.findIndex(({ clusters }) => isSelected(member.cluster, clusters)),
      order: orders.get(member.cluster.alias),
    }))
    .filter(({ wave }) => wave >= 0)
    .sort((a, b) => a.wave - b.wave);

/** How it stands with its present order. What it said of an earlier one does not count. */
export const phaseOf = ({ order, report }: ClusterProgress): Phase | 'Pending' =>
  (order && report?.order === order.id ? report.phase : undefined) ?? 'Pending';

export const isOn = ({ order }: ClusterProgress, attempt: Pick<Attempt, 'id'> | undefined): boolean =>
  order !== undefined && order.id === attempt?.id;

export const hasPassed = (progress: ClusterProgress): boolean =>
  ['Current', 'Drifted', 'Degraded'].includes(phaseOf(progress));

/** It counts against its wave's maxParallel. */
export const isChanging = (progress: ClusterProgress): boolean =>
  progress.order !== undefined && !progress.isOffline && ['Pending', 'Waiting', 'Applying'].includes(phaseOf(progress));

export const describeProgress = ({ cluster, report }: ClusterProgress): string =>
  `In ${cluster.alias}: ${report?.message}`;

/** A slip in a selector must not send a revision straight to the waves that the empty one was to protect. */
export function objectionToWaves(clusters: ClusterProgress[]): Why | undefined {
  const waves = new Set(clusters.map(({ wave }) => wave));
  let first = 0;
  while (waves.has(first)) first++;
  if (first > 0 && first === waves.size) return undefined;
  const message = `Wave ${first + 1} selects no cluster that an earlier one does not. Correct it, or the clusters' labels.`;
  return { reason: 'EmptyWave', message };
}
