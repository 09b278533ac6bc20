import { sameJson } from '../../../shared/collections.js';
import { digestOf } from '../../../shared/digest.js';
import { MINUTE } from '../../../shared/time/duration.js';
import type { Order } from '../orders.js';
import { openWave, relapseIn } from './attempts.js';
import { DEFAULTS } from './kind.js';
import { isChanging, isOn } from './seats.js';
import type { Attempt, Memo, RolloutStep, Scene, Seat } from './state.js';

// Which cluster is told what.

/** A cluster that still has no FleetDelivery by then has been made anew, or someone has deleted that. */
export const ENROL_AGAIN = 5 * MINUTE;

type Aim = Pick<Attempt, 'id' | 'revision'>;

function directing(seat: Seat, { id, revision }: Aim, trial: Order['trial'], scene: Scene): RolloutStep {
  const { timeout = DEFAULTS.timeout, drift = DEFAULTS.drift, prune = true, adopt = false } = scene.resource.spec;
  // A cluster knows an order that the table has brought back by its earlier time.
  const sentAt = Math.max(scene.now.getTime(), (seat.order?.sentAt ?? 0) + 1);
  const order = { id, revision, trial, terms: { timeout, drift, prune, adopt }, sentAt };
  const { alias } = seat.cluster;
  return {
    action: 'directCluster',
    reason: 'Directed',
    target: alias,
    order,
    isNew: !seat.report,
    before: seat.order?.revision,
    to: digestOf({ ...order, sentAt: undefined }),
    message: `Told ${alias} to ${trial ? 'apply' : 'go back to'} ${revision}.`,
  };
}

function trialFor({ wave }: Seat, { resource }: Scene): Order['trial'] {
  const { soak = '0s', checks = [] } = resource.spec.waves[wave] ?? {};
  return { soak, checks };
}

/** A cluster with no order, or an old one, is brought to the newest revision that its wave has come to. */
function aimFor(seat: Seat, scene: Scene): Aim | undefined {
  const { attempt, good } = scene.memo;
  if (!attempt || scene.resource.spec.guardrails?.dryRun) return undefined;
  if (attempt.isComplete || attempt.failure) return attempt.isComplete || seat.order ? good : undefined;
  const isReached = seat.wave < attempt.passed || seat.wave === openWave(scene);
  return isReached && !relapseIn(scene) ? attempt : undefined;
}

/** It has a revision that was tried after the good one, and given up. */
const mustReturn = ({ order }: Seat, { memo: { attempt, good, abandoned } }: Scene): boolean =>
  Boolean(order && good && (attempt?.failure ?? attempt?.isComplete) && abandoned?.includes(order.id));

/** Nothing limits the way back, and a cluster that is offline finds the order when it returns. */
const returning = (scene: Scene): RolloutStep[] =>
  scene.seats.flatMap((seat) =>
    scene.memo.good && mustReturn(seat, scene)
      ? { ...directing(seat, scene.memo.good, undefined, scene), isReturn: true }
      : [],
  );

/** With no good revision to go back to, a failed one is at least kept from clusters that have not begun it. */
const isUnstarted = (seat: Seat, { memo: { attempt, good } }: Scene): boolean =>
  Boolean(attempt?.failure) && !good && isOn(seat, attempt) && !seat.report?.revision;

function advancing(scene: Scene): RolloutStep[] {
  return scene.resource.spec.waves.flatMap(({ maxParallel = DEFAULTS.maxParallel }, wave) => {
    const seats = scene.seats.filter((seat) => seat.wave === wave && !seat.isOffline);
    const behind = seats.flatMap((seat) => {
      const aim = aimFor(seat, scene);
      return aim && !isOn(seat, aim) ? [{ seat, aim }] : [];
    });
    const busy = seats.filter((seat) => isChanging(seat) && !behind.some((each) => each.seat === seat));
    return behind
      .slice(0, Math.max(0, maxParallel - busy.length))
      .map(({ seat, aim }) => ({ ...directing(seat, aim, trialFor(seat, scene), scene), isDisruptive: true }));
  });
}

/** The same order again, if the spec has other terms for it now, or its cluster has lost it. */
function repeating(scene: Scene): RolloutStep[] {
  return scene.seats.flatMap((seat) => {
    const { order, report, isOffline } = seat;
    if (!order) return [];
    const step = directing(seat, order, order.trial && trialFor(seat, scene), scene);
    const isLost = !report && !isOffline && scene.now.getTime() - order.sentAt >= ENROL_AGAIN;
    return isLost || ('order' in step && !sameJson({ ...step.order, sentAt: order.sentAt }, order)) ? step : [];
  });
}

/** The orders that the table has lost, or has in an older version. */
export const lostOrdersAmong = ({ orders = {} }: Memo, stored: Map<string, Order>): [alias: string, Order][] =>
  Object.entries(orders).filter(([alias, { sentAt }]) => (stored.get(alias)?.sentAt ?? 0) < sentAt);

export const resending = ([alias, order]: [string, Order]): RolloutStep => ({
  action: 'directCluster',
  reason: 'Directed',
  target: alias,
  order,
  isNew: true,
  isOwed: true,
  message: `Gave ${alias} its order for ${order.revision} again, which the table had lost.`,
});

export const releasing = (cluster: string): RolloutStep => ({
  action: 'releaseCluster',
  reason: 'Released',
  target: cluster,
  message: `${cluster} is no longer part of it, and keeps what it has.`,
});

export const discarding = (revision: string): RolloutStep => ({
  action: 'discardRevision',
  reason: 'RevisionDiscarded',
  target: revision,
  message: `Discarded the revision ${revision}.`,
});

function tidying(scene: Scene): RolloutStep[] {
  const { seen, seats, memo } = scene;
  const strays = [...seen.orders.keys()].filter((alias) => !seats.some(({ cluster }) => cluster.alias === alias));
  const needed = [memo.attempt, memo.good, ...seats.flatMap(({ order, report }) => [order, report])];
  const isNeeded = (id: string) =>
    needed.some((each) => each?.revision === id) || seats.some(({ report }) => report?.lastGood === id);
  const spare = seats.some(isChanging) ? [] : seen.stored.filter((id) => !isNeeded(id));
  return [...strays.map(releasing), ...spare.map(discarding)];
}

/** `isSound` says whether the waves select as they should. If not, clusters are only ever taken back. */
export function stepsFor(scene: Scene, isSound: boolean): RolloutStep[] {
  const { wanted, stored } = scene.seen;
  const withdrawn = scene.seats
    .filter((seat) => isUnstarted(seat, scene))
    .map(({ cluster }) => releasing(cluster.alias));
  const back = [...returning(scene), ...withdrawn];
  if (back.length > 0 || !isSound) return back.map((step) => ({ ...step, isOwed: true }));
  if (wanted?.id && !stored.includes(wanted.id))
    return [
      {
        action: 'storeRevision',
        reason: 'NewRevision',
        target: wanted.id,
        message: `Stored the revision ${wanted.id}.`,
      },
    ];
  return [advancing, repeating, tidying].map((steps) => steps(scene)).find((steps) => steps.length > 0) ?? [];
}
