import type { Why } from '../../../shared/engine/findings.js';
import type { Phase } from '../delivery/kind.js';
import { isSelected } from '../revision.js';
import type { FleetRollout } from './kind.js';
import type { Attempt, Observed, Seat } from './state.js';

export const seatsOf = ({ spec }: FleetRollout, { members, orders }: Observed): Seat[] =>
  members
    .map((member) => ({
      ...member,
      wave: spec.waves.findIndex(({ clusters }) => isSelected(member.cluster, clusters)),
      order: orders.get(member.cluster.alias),
    }))
    .filter(({ wave }) => wave >= 0)
    .sort((a, b) => a.wave - b.wave);

/** How it stands with its present order. What it said of an earlier one does not count. */
export const phaseOf = ({ order, report }: Seat): Phase | 'Pending' =>
  (order && report?.order === order.id ? report.phase : undefined) ?? 'Pending';

export const isOn = ({ order }: Seat, attempt: Pick<Attempt, 'id'> | undefined): boolean =>
  order !== undefined && order.id === attempt?.id;

export const hasPassed = (seat: Seat): boolean => ['Current', 'Drifted', 'Degraded'].includes(phaseOf(seat));

/** It counts against its wave's maxParallel. */
export const isChanging = (seat: Seat): boolean =>
  seat.order !== undefined && !seat.isOffline && ['Pending', 'Waiting', 'Applying'].includes(phaseOf(seat));

export const describeSeat = ({ cluster, report }: Seat): string => `In ${cluster.alias}: ${report?.message}`;

/** A slip in a selector must not send a revision straight to the waves that the empty one was to protect. */
export function objectionToWaves(seats: Seat[]): Why | undefined {
  const waves = new Set(seats.map(({ wave }) => wave));
  let first = 0;
  while (waves.has(first)) first++;
  if (first > 0 && first === waves.size) return undefined;
  const message = `Wave ${first + 1} selects no cluster that an earlier one does not. Correct it, or the clusters' labels.`;
  return { reason: 'EmptyWave', message };
}
