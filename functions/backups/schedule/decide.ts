import type { Summary } from '../../../shared/backups/repository.js';
import { mergedOf } from '../../../shared/collections.js';
import { digestOf } from '../../../shared/digest.js';
import { readyOf } from '../../../shared/engine/conditions.js';
import { met, pending, stalled } from '../../../shared/engine/findings.js';
import type { Decision } from '../../../shared/engine/reconciler.js';
import { earliest, timestamp } from '../../../shared/time/clock.js';
import { hasEnded } from '../outcome.js';
import { restores } from '../restore/kind.js';
import { memberOf, type ScheduleStatus } from './kind.js';
import { watchRecoveryPoint } from './recovery-point.js';
import { isFinished, isGood } from './retention.js';
import { retire } from './retire.js';
import { runBackups, slotsOf } from './runs.js';
import type { Duty, ScheduleInput, ScheduleMemo, ScheduleStep } from './state.js';

/** Of failed Backups, and of drills. */
const RECORDS_KEPT = 3;
/** As many as a Restore's spec takes. */
const MAX_EXCLUDED = 256;

export function decideSchedule(given: ScheduleInput): Decision<ScheduleStatus, ScheduleStep, ScheduleMemo> {
  const input = { ...given, memo: { since: given.now.getTime(), ...given.memo } };
  const { alarmAt, ...recovery } = watchRecoveryPoint(input);
  if (given.observed.refusal) {
    // Its backups age all the same, and its last drill stands.
    const { drill: lastDrill, drilled } = input.memo;
    const findings = [
      stalled('Scheduled', given.observed.refusal),
      ...(recovery.findings ?? []),
      ...(drilled ? [drilled.finding] : []),
    ];
    const status = { ...recovery.status, lastDrill, restoreTime: drilled?.restoreTime };
    return { findings, status, memo: input.memo, wakeAt: recovery.wakeAt, alarmAt };
  }

  const duties: Duty[] = [runBackups(input), runDrills(input), recovery, retire(input), tidy(input)];
  const [soonest, ...later] = duties.flatMap(({ wakeAt }) => wakeAt ?? []);
  const steps = [
    ...duties.flatMap((duty) => duty.steps ?? []),
    ...tell(
      mergedOf(duties, ({ news }) => news),
      input.memo,
    ),
  ];
  return {
    findings: duties.toReversed().flatMap(({ findings = [] }) => findings),
    status: mergedOf(duties, ({ status }) => status),
    memo: { ...input.memo, ...mergedOf(duties, ({ memo }) => memo) },
    steps,
    wakeAt: soonest && earliest(soonest, ...later),
    alarmAt,
  };
}

/** If the newest backup is whole for only some namespaces, those are drilled, and not all from an older backup. */
function scopeOfDrill(stored: Summary[]): { excludedNamespaces?: string[] } | undefined {
  const { namespaces = [], incomplete = 'all' } = stored.find(isFinished)?.coverage ?? {};
  const isWholeForSome = incomplete !== 'all' && namespaces.some((each) => !incomplete.includes(each));
  if (isWholeForSome && incomplete.length <= MAX_EXCLUDED)
    return incomplete.length > 0 ? { excludedNamespaces: incomplete } : {};
  return stored.some(isGood) ? {} : undefined;
}

function runDrills({ resource: { metadata, spec }, observed, memo = {}, now }: ScheduleInput): Duty {
  if (!spec.drill) return { memo: { drills: undefined, drilled: undefined } };
  const { cursor, due, next } = slotsOf(spec.drill.schedule, spec.timeZone, memo.drills, now);
  const { status } = observed.drill ?? {};
  let { drilled } = memo;
  if (memo.drill && hasEnded(status?.phase)) {
    const message = `${memo.drill}: ${readyOf(status?.conditions)?.message}`;
    const hasPassed = status?.phase === 'Completed';
    const finding = hasPassed
      ? met('Drilled', { reason: 'DrillPassed', message })
      : pending('Drilled', { reason: 'DrillFailed', message });
    drilled = { finding, name: memo.drill, restoreTime: hasPassed ? status.restoreTime : drilled?.restoreTime };
  }

  // A drill that is due waits for a good backup, and for the drill before it, whose end wakes the schedule.
  const scope = scopeOfDrill(observed.stored);
  const member =
    due && scope && (!observed.drill || hasEnded(status?.phase)) ? memberOf(metadata.name, due, '-drill') : undefined;
  const step: ScheduleStep | undefined = member && {
    action: 'createDrill',
    reason: 'DrillCreated',
    message: `Created the Restore ${member.name}.`,
    target: member.name,
    // By a backup's name, it could find that retention had been quicker.
    metadata: member,
    spec: { scheduleName: metadata.name, drill: true, ...scope },
    afterwards: { drill: member.name, drills: { ...cursor, through: now.getTime() } },
  };
  return {
    findings: drilled && [drilled.finding],
    status: { nextDrill: next && timestamp(next), lastDrill: memo.drill, restoreTime: drilled?.restoreTime },
    memo: { drills: cursor, drilled },
    steps: step && [step],
    news: drilled && drilled.finding.state !== 'met' ? { [drilled.name]: drilled.finding.message } : undefined,
    wakeAt: next,
  };
}

/** Removes the older objects that stand for no data. */
function tidy({ observed }: ScheduleInput): Duty {
  const ended = observed.objects
    .filter(({ metadata, status }) => hasEnded(status?.phase) && !metadata.deletionTimestamp)
    .sort((a, b) => b.metadata.name.localeCompare(a.metadata.name));
  const drills = ended.filter(({ kind }) => kind === restores.kind);
  const failures = ended.filter(({ kind, status }) => kind !== restores.kind && status?.phase === 'Failed');
  const steps = [...drills.slice(RECORDS_KEPT), ...failures.slice(RECORDS_KEPT)].map((object): ScheduleStep => {
    const target = `${object.kind} ${object.metadata.name}`;
    return {
      action: 'deleteRecord',
      reason: 'RecordDeleted',
      message: `Deleted the old ${target}.`,
      target,
      object,
      afterwards: {},
    };
  });
  return { steps };
}

function tell(news: Record<string, string>, { told = [] }: ScheduleMemo): ScheduleStep[] {
  const [key, message] = Object.entries(news).find(([each]) => !told.includes(digestOf(each))) ?? [];
  if (!key || !message) return [];
  return [
    {
      action: 'sendNotice',
      reason: 'Notified',
      message,
      target: digestOf(key),
      afterwards: { told: [...told.slice(-9), digestOf(key)] },
    },
  ];
}
