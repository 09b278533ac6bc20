import { unique } from '../../../shared/collections.js';
import { type Finding, met, pending, stalled, type Why } from '../../../shared/engine/findings.js';
import { counted, listed } from '../../../shared/words.js';
import { openWave, relapseIn } from './attempts.js';
import type { RolloutStatus } from './kind.js';
import { describeSeat, hasPassed, isOn, phaseOf } from './seats.js';
import type { Attempt, Scene, Seat } from './state.js';

const ROLLED_OUT = 'RolledOut';
const aliasesOf = (seats: Seat[]): string => listed(seats.map(({ cluster }) => cluster.alias));

function ofFailure({ revision, failure }: Attempt, { resource, seats, memo: { good } }: Scene): Finding {
  const left = seats.filter((seat) => seat.order && !(isOn(seat, good) && hasPassed(seat)));
  const stuck = left.find((seat) => phaseOf(seat) === 'Applying');
  const kept = unique(seats.flatMap(({ report }) => report?.left ?? []));
  const outcome = !good
    ? 'There is no good revision to go back to.'
    : left.length > 0
      ? `Going back to ${good.revision}: ${aliasesOf(left)}.${stuck ? ` ${describeSeat(stuck)}` : ''}`
      : `All clusters are back at ${good.revision}${kept.length > 0 ? `, except for what is never deleted: ${listed(kept)}` : ''}.`;
  const remedy = `Change the source, or "outrigger retry ofleet/${resource.metadata.name}".`;
  const reason = !good ? 'Halted' : left.length > 0 ? 'RollingBack' : 'RolledBack';
  return stalled(ROLLED_OUT, {
    reason,
    message: `The revision ${revision} has failed. ${failure} ${outcome} ${remedy}`,
  });
}

function ofProgress(attempt: Attempt, scene: Scene): Finding {
  const [wave, relapse] = [openWave(scene), relapseIn(scene)];
  const title = `Wave ${attempt.passed + 1} of ${scene.resource.spec.waves.length}`;
  if (relapse)
    return pending(ROLLED_OUT, { reason: 'Degraded', message: `${title} is held. ${describeSeat(relapse)}` });
  if (wave === undefined) return pending(ROLLED_OUT, { reason: 'Waiting', message: `${title} has not begun.` });
  const seats = scene.seats.filter((seat) => seat.wave === wave);
  const left = seats.filter((seat) => !(isOn(seat, attempt) && hasPassed(seat)));
  const heard = left.find((seat) => isOn(seat, attempt) && !seat.isOffline && phaseOf(seat) !== 'Pending');
  const detail = heard
    ? describeSeat(heard)
    : left.every((seat) => seat.isOffline)
      ? `Offline: ${aliasesOf(left)}.`
      : '';
  const message = `${title}: ${seats.length - left.length} of ${counted(seats.length, 'cluster')} passed. ${detail}`;
  return pending(ROLLED_OUT, { reason: 'Progressing', message: message.trim() });
}

function ofCompletion(attempt: Attempt, { seats }: Scene): Finding {
  const online = seats.filter(({ isOffline }) => !isOffline);
  for (const [phase, finding] of [
    ['Failed', stalled],
    ['Degraded', pending],
    ['Drifted', pending],
  ] as const) {
    const seat = online.find((each) => isOn(each, attempt) && phaseOf(each) === phase);
    if (seat)
      return finding(ROLLED_OUT, { reason: phase === 'Failed' ? 'ClusterFailed' : phase, message: describeSeat(seat) });
  }
  const behind = seats.filter((seat) => !(isOn(seat, attempt) && hasPassed(seat)));
  const catching = behind.filter(({ isOffline }) => !isOffline);
  if (catching.length > 0)
    return pending(ROLLED_OUT, {
      reason: 'CatchingUp',
      message: `Catching up with ${attempt.revision}: ${aliasesOf(catching)}.`,
    });
  const rest = behind.length > 0 ? ` Offline, and to catch up: ${aliasesOf(behind)}.` : '';
  const message = `${attempt.revision} is in ${counted(seats.length - behind.length, 'cluster')}.${rest}`;
  return met(ROLLED_OUT, { reason: 'Complete', message });
}

export function findingsOf(scene: Scene, objection: Why | undefined): Finding[] {
  const { attempt } = scene.memo;
  const { wanted } = scene.seen;
  const obstacle = objection ?? wanted?.obstacle;
  const accepted = obstacle
    ? (obstacle.reason === 'SourceUnreadable' ? pending : stalled)('Accepted', obstacle)
    : met('Accepted', { reason: 'Accepted', message: 'Its source and its waves are valid.' });
  if (!attempt) return [accepted];
  return [accepted, (attempt.failure ? ofFailure : attempt.isComplete ? ofCompletion : ofProgress)(attempt, scene)];
}

export function statusOf({ seats, memo: { attempt, good } }: Scene): RolloutStatus {
  const given = seats.filter((seat) => isOn(seat, attempt));
  const ending = attempt?.failure ? 'Failed' : attempt?.isComplete ? 'Complete' : undefined;
  return {
    revision: attempt?.revision,
    lastGood: good?.revision,
    phase: attempt && (ending ?? (given.length > 0 ? 'Progressing' : 'Waiting')),
    progress: `${given.filter(hasPassed).length}/${seats.length}`,
    clusters: seats.map((seat) => {
      const state = seat.isOffline ? 'Offline' : phaseOf(seat);
      const message = ['Offline', 'Pending', 'Current'].includes(state)
        ? undefined
        : seat.report?.message?.slice(0, 200);
      return { name: seat.cluster.alias, wave: seat.wave + 1, revision: seat.order?.revision, state, message };
    }),
  };
}
