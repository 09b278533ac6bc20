import { pathOfOrigin } from '../../../shared/backups/layout.js';
import { pending, stalled } from '../../../shared/engine/findings.js';
import type { Plan } from '../../../shared/engine/plans/plan.js';
import type { Decision, Step } from '../../../shared/engine/reconciler.js';
import { namespaces } from '../../../shared/kube/builtins.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { MINUTE, parseDuration, SECOND } from '../../../shared/time/duration.js';
import { COMPLETED, findingOf } from '../outcome.js';
import { DEFAULT_TIMEOUT, type Restore, type RestoreStatus } from './kind.js';
import { describeCounts } from './report.js';
import type { Begun, RestoreInput, RestoreMemo } from './state.js';

/** How long a drill's claims and pods may take, and a restored issuer or database once Aurora is ready. */
const READY_WITHIN = 10 * MINUTE;
const DATABASE_POLL = 20 * SECOND;
/** A plan holds no more claims than this, and the first few are enough to keep two updates apart. */
const MAX_CLAIMED = 20;

const STEPS = {
  beginRestore: { reason: 'Begun', message: 'Looked for the backup.' },
  verifyArchive: { reason: 'Verifying', message: 'Checked the archive against its manifest.', continues: true },
  restoreDatabases: { reason: 'RestoringDatabases', message: 'Asked for copies of the databases.', continues: true },
  restoreObjects: { reason: 'Restoring', message: "Went through the archive's objects.", continues: true },
  finishRestore: { reason: 'Finished', message: 'Wrote the report.', isCompensating: true },
};

export type RestoreStep = Step & { action: keyof typeof STEPS };
type RestoreDecision = Decision<RestoreStatus, RestoreStep, RestoreMemo>;
type Move = { message: string; action?: RestoreStep['action']; wakeAt?: Date };

const overwrites = ({ spec }: Restore): boolean => spec.existingResourcePolicy === 'update' && !spec.dryRun;

export const deadlineOf = ({ spec }: Restore, startedAt: number): Date =>
  after(new Date(startedAt), parseDuration(spec.timeout ?? DEFAULT_TIMEOUT));

export function decideRestore(given: RestoreInput): RestoreDecision {
  const { resource, observed, plans, now } = given;
  if (observed.refusal) return { findings: [stalled(COMPLETED, observed.refusal)], status: { phase: 'Failed' } };
  const running = plans?.run?.phase === 'Running' ? plans.run.plan : undefined;
  if (given.memo?.outcome) {
    const { reason, message, ...status } = given.memo.outcome;
    return { findings: [findingOf({ ...status, reason, message })], status, plan: running, wakeAt: running && now };
  }

  const memo = advanced(given);
  const { begun, startedAt, progress } = memo;
  const { message, action, wakeAt } = nextMove({ ...given, memo });
  const { namespace, name } = resource.metadata;
  const isDisruptive = action === 'restoreObjects' && overwrites(resource);
  return {
    memo,
    findings: [pending(COMPLETED, { reason: startedAt ? 'InProgress' : 'New', message })],
    status: {
      phase: startedAt ? 'InProgress' : 'New',
      backup: begun && pathOfOrigin(begun.backup),
      backupTimestamp: begun?.backup.startedAt,
      startTimestamp: startedAt ? timestamp(new Date(startedAt)) : undefined,
      counts: progress?.counts,
    },
    steps: action && [{ action, target: `${namespace}/${name}`, isDisruptive, ...STEPS[action] }],
    plan: running ?? (begun && !startedAt ? planOf(resource, begun) : undefined),
    wakeAt:
      wakeAt ?? (running && !given.memo?.startedAt ? now : startedAt ? deadlineOf(resource, startedAt) : undefined),
  };
}

/** The memo, with what time and the guardrails have decided. */
function advanced({ resource, observed, memo = {}, plans, deleting, now }: RestoreInput): RestoreMemo {
  if (!memo.begun || memo.failure) return memo;
  const failed = (reason: string, message: string) => ({ ...memo, failure: { reason, message } });
  if (deleting) return failed('Deleted', 'It was deleted before it had finished.');
  if (memo.startedAt) {
    const deadline = deadlineOf(resource, memo.startedAt);
    const why = memo.progress?.wait ? ` ${memo.progress.wait.why}` : '';
    if (deadline <= now)
      return failed('TimedOut', `It had not finished by its timeout, at ${timestamp(deadline)}.${why}`);
    return observed.notReady.some(({ state }) => state === 'provisioning')
      ? { ...memo, provisioningAt: now.getTime() }
      : memo;
  }
  if (plans?.run?.state.reason === 'Rejected') return failed('Rejected', plans.run.state.message);
  return !overwrites(resource) || plans?.run?.phase === 'Running' ? { ...memo, startedAt: now.getTime() } : memo;
}

/** The steps are its reconciler's own. The plan takes them through the guardrails, and holds its claim meanwhile. */
function planOf({ metadata: { namespace, name }, spec }: Restore, { backup, targets }: Begun): Plan {
  const into = Object.values(targets);
  const message = `Overwrite the objects in ${into.slice(0, 5).join(', ')}${into.length > 5 ? ' and more' : ''} with those of the backup ${backup.name}, of ${backup.startedAt}.`;
  const verify = (into.length > 0 ? into.slice(0, MAX_CLAIMED) : [undefined]).map((each) => ({
    check: 'restoreEnds',
    target: each === undefined ? undefined : { kind: namespaces.kind, name: each, uid: '' },
    args: { namespace, name },
    description: `${each ?? 'the cluster'} is restored`,
  }));
  const steps = [{ verify, within: spec.timeout ?? DEFAULT_TIMEOUT }];
  return { intent: 'restore', reason: 'Update', message, urgency: 'normal', onFailure: 'hold', once: true, steps };
}

function nextMove({ observed, memo = {}, deleting, now }: RestoreInput): Move {
  const { begun, startedAt, verified, progress, failure, databases = {} } = memo;
  const finish = { action: 'finishRestore' as const, message: 'The report is still to be written.' };
  if (failure) return finish;
  if (!begun) return { action: deleting ? undefined : 'beginRestore', message: 'It has not begun.' };
  if (!startedAt) return { message: 'It may change what exists, so it waits for the guardrails.' };
  if (!verified?.isWhole) return { action: 'verifyArchive', message: 'It checks the archive.' };

  const open = Object.entries(observed.databases).filter(
    ([name, state]) => !databases[name]?.failure && (state === 'due' || state === 'busy'),
  );
  const isDue = ([name, state]: (typeof open)[number]) =>
    state === 'due' && (databases[name]?.askedAt ?? 0) + DATABASE_POLL <= now.getTime();
  if (open.some(isDue)) return { action: 'restoreDatabases', message: 'Databases are to be restored.' };

  if (!progress?.doneAt) {
    const soFar = `Objects so far: ${describeCounts(progress?.counts ?? {})}.`;
    const { until = 0, why } = progress?.wait ?? {};
    return until > now.getTime()
      ? { message: `${soFar} ${why}`, wakeAt: new Date(until) }
      : { action: 'restoreObjects', message: soFar };
  }
  if (open.length > 0)
    return {
      message: `It waits for the database ${open.map(([name]) => name).join(', ')}.`,
      wakeAt: after(now, DATABASE_POLL),
    };
  const provisioning = observed.notReady.find(({ state }) => state === 'provisioning');
  if (provisioning) return { message: provisioning.message, wakeAt: after(now, DATABASE_POLL) };
  const waited = now.getTime() - (memo.provisioningAt ?? progress.doneAt);
  const [message] = [
    ...observed.unready,
    ...observed.notReady.flatMap((each) => (each.state === 'starting' ? each.message : [])),
  ];
  if (!message || waited >= READY_WITHIN) return finish;
  return { message, wakeAt: after(now, Math.max(SECOND, waited / 10)) };
}
