import { soonestAfter, timestamp } from '../../../shared/time/clock.js';
import { parseDuration } from '../../../shared/time/duration.js';
import { counted, listed } from '../../../shared/words.js';
import { firstLines } from '../outcome.js';
import { DEFAULT_KEEP_LAST_COPY } from './kind.js';
import { lastCopiesAmong } from './last-copies.js';
import { isFinished, surplusOf } from './retention.js';
import type { Duty, ScheduleInput, ScheduleStep } from './state.js';

/**
 * Orders the deletion of the backups that no count keeps, except the last that holds something. An order that the table
 * has lost is given again.
 */
export function retire({ resource: { metadata, spec }, observed, memo = {}, now }: ScheduleInput): Duty {
  const policy = { ...spec, ttl: spec.template?.ttl };
  const lost = observed.stored.filter(({ id = '' }) => observed.unordered?.includes(id));
  const retired = (memo.retired ?? []).filter((id) => observed.stored.some((each) => each.id === id));
  if (!policy.retention && !policy.ttl) {
    const ordered = retired.filter((id) => !observed.unordered?.includes(id));
    return { memo: { retired: ordered, successions: undefined, announced: undefined } };
  }
  // One that is as good as gone must not take another's place, and those of an earlier cluster are never touched.
  const own = observed.stored.filter(
    (each) => isFinished(each) && each.clusterId === observed.clusterId && !retired.includes(each.id ?? ''),
  );
  const { copies, successions } = lastCopiesAmong(own, memo.successions);
  const keptFor = parseDuration(spec.keepLastCopyFor ?? DEFAULT_KEEP_LAST_COPY);
  const kept = copies
    .map(({ goneAt, ...copy }) => ({ ...copy, until: goneAt === undefined ? undefined : new Date(goneAt + keptFor) }))
    .filter(({ until }) => !until || until > now)
    .map(({ backup, titles, until }) => {
      const end = until ? `until ${timestamp(until)} at least` : 'until a newer backup has that';
      return {
        backup,
        until,
        line: `The backup ${backup.name} is the last that has the ${listed(titles)}, and is kept ${end}.`,
      };
    });

  const target = `${metadata.namespace}/${metadata.name}`;
  const announced = (memo.announced ?? []).filter((id) => kept.some(({ backup }) => backup.id === id));
  const news = kept.filter(({ backup, until }) => until && !announced.includes(backup.id ?? ''));
  const notification: ScheduleStep = {
    action: 'sendNotice',
    reason: 'LastCopyKept',
    target: news[0]?.backup.name ?? target,
    message: `Something that it had backed up is gone. ${firstLines(
      news.map(({ line }) => line),
      5,
    )?.join(' ')}`,
    afterwards: { announced: [...announced, ...news.flatMap(({ backup }) => backup.id ?? [])] },
  };

  const surplus = surplusOf(own, policy, now).filter((each) => !kept.some(({ backup }) => backup === each));
  const backups = [...lost, ...surplus];
  const deletion: ScheduleStep = {
    action: 'retireBackups',
    reason: 'BackupsRetired',
    continues: true,
    target,
    backups,
    message: `Ordered ${counted(backups.length, 'backup')} deleted, which the retention no longer keeps.`,
    before: backups.slice(0, 50).map(({ name }) => name),
    afterwards: { retired: [...retired, ...surplus.flatMap(({ id }) => id ?? [])] },
  };
  return {
    memo: { retired, successions, announced },
    status: {
      lastCopies: firstLines(
        kept.map(({ line }) => line),
        20,
      ),
    },
    steps: [...(news.length > 0 ? [notification] : []), ...(backups.length > 0 ? [deletion] : [])],
    wakeAt: soonestAfter(
      now,
      kept.map(({ until }) => until),
    ),
  };
}
