import { pending, stalled } from '../../../shared/engine/findings.js';
import type { Decision, Step } from '../../../shared/engine/reconciler.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE, SECOND } from '../../../shared/time/duration.js';
import { counted } from '../../../shared/words.js';
import { COMPLETED, findingOf } from '../outcome.js';
import type { BackupStatus } from './kind.js';
import { dueAmong, isOpen, standingsOf } from './standing.js';
import { type BackupInput, type BackupMemo, FINISH_WITHIN } from './state.js';

const STEPS = {
  beginBackup: { reason: 'Begun', message: 'Took stock of what to back up.' },
  takeSnapshots: {
    reason: 'SnapshotsAsked',
    message: 'Ran the hooks, if any, and asked for snapshots.',
    continues: true,
  },
  runOwedHooks: { reason: 'HooksRun', message: 'Ran the hooks that were owed.', isCompensating: true, continues: true },
  archiveObjects: { reason: 'Archiving', message: 'Wrote objects to the archive.', continues: true },
  copySnapshots: { reason: 'CopiesAsked', message: 'Asked for copies in the second Region.', continues: true },
  finishBackup: { reason: 'Finished', message: 'Wrote the manifest.', continues: true },
  abandonBackup: { reason: 'Abandoned', message: 'Gave up. What it has made will be discarded.', isCompensating: true },
};

export type BackupStep = Step & { action: keyof typeof STEPS };
type BackupDecision = Decision<BackupStatus, BackupStep, BackupMemo>;
/** An action to take, or a time to look again. */
type Move = { message: string; action?: BackupStep['action']; wakeAt?: Date };

export function decideBackup(input: BackupInput): BackupDecision {
  const { resource, observed, memo = {}, now } = input;
  const { begun, outcome, draft, owed } = memo;
  if (observed.refusal) return { findings: [stalled(COMPLETED, observed.refusal)], status: { phase: 'Failed' } };
  if (outcome && !owed) return reportOn(outcome, now);

  const { message, action, wakeAt } = nextMove(input);
  const target = `${resource.metadata.namespace}/${resource.metadata.name}`;
  return {
    findings: [pending(COMPLETED, { reason: begun ? 'InProgress' : 'New', message })],
    status: {
      phase: begun ? 'InProgress' : 'New',
      id: begun?.id,
      startTimestamp: begun?.startedAt,
      objects: draft?.objects,
    },
    steps: action && [{ action, target, ...STEPS[action] }],
    holds: owed && ['The hooks after the snapshots have not run, so pods may still be frozen.'],
    // The timeout holds for one that is suspended too.
    wakeAt: wakeAt ?? (begun && new Date(begun.deadline)),
  };
}

function reportOn({ reason, message, ...status }: NonNullable<BackupMemo['outcome']>, now: Date): BackupDecision {
  const expiry = status.expiration ? new Date(status.expiration) : undefined;
  if (!expiry || expiry > now) return { findings: [findingOf({ ...status, reason, message })], status, wakeAt: expiry };
  const expired = { reason: 'Expired', message: `Its ttl ended at ${status.expiration}, and its data is deleted.` };
  return { findings: [findingOf({ ...status, ...expired })], status: { ...status, phase: 'Expired' } };
}

function nextMove(input: BackupInput): Move {
  const { memo: { begun, owed, draft, retry } = {}, deleting, now } = input;
  const wait = retry && retry.at > now.getTime() ? { message: retry.why, wakeAt: new Date(retry.at) } : undefined;
  // A pod that cannot be reached must not cost the objects their backup.
  if (owed && wait && !deleting && !draft?.isWhole && now < new Date(begun?.deadline ?? 0))
    return { ...wait, action: 'archiveObjects' };
  // A finalizer holds a deletion only while there are steps.
  if (owed)
    return (
      (deleting ? undefined : wait) ?? {
        action: 'runOwedHooks',
        message: 'The hooks after the snapshots are still to run.',
      }
    );
  if (!begun) return wait ?? { action: deleting ? undefined : 'beginBackup', message: 'It has not begun.' };

  const overdue = now.getTime() - Date.parse(begun.deadline);
  if (deleting || overdue >= (draft?.isWhole ? FINISH_WITHIN : 0))
    return { action: 'abandonBackup', message: 'It gives up.' };
  const finish = { action: 'finishBackup' as const, message: 'The manifest is still to be written.' };
  if (overdue >= 0) return { ...finish, wakeAt: after(new Date(begun.deadline), FINISH_WITHIN) };

  const { snapshots, copies, handovers } = standingsOf(input);
  if (!wait && dueAmong(snapshots).length > 0)
    return { action: 'takeSnapshots', message: 'Snapshots are to be taken.' };
  if (!draft?.isWhole)
    return { action: 'archiveObjects', message: `${counted(draft?.objects ?? 0, 'object')} so far.` };
  if (!wait && dueAmong([...copies, ...handovers]).length > 0)
    return { action: 'copySnapshots', message: 'Snapshots are to be copied.' };

  const open = [...snapshots, ...copies, ...handovers].filter(isOpen);
  if (open.length === 0) return finish;
  const age = now.getTime() - Date.parse(begun.startedAt);
  const poll = after(now, Math.min(Math.max(2 * SECOND, age / 10), MINUTE));
  return wait ?? { message: `The archive is written. It waits for ${counted(open.length, 'snapshot')}.`, wakeAt: poll };
}
