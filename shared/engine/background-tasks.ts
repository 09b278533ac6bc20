import type { Table } from '../aws/table.js';
import { messageOf } from '../errors.js';
import type { Invocation } from '../lambda/invocation.js';
import { AuditLog, newEntryId } from '../store/audit.js';
import { type BackgroundTask, BackgroundTasks, type PeriodicTask } from '../store/background-tasks.js';
import { CommandStore } from '../store/commands.js';
import { pauseOn } from '../store/command-items.js';
import { after, type Clock } from '../time/clock.js';
import { SECOND } from '../time/duration.js';
import { TIME_TO_CHECKPOINT } from './work.js';

const AGAIN_AFTER = 30 * SECOND;

/** A task runs again for as long as its action returns `later`. The result `needless` writes no audit entry. */
export type TaskAction<Args = never> = (
  args: Args,
  invocation: Invocation,
  now: Date,
) => Promise<'done' | 'needless' | 'later'>;

export interface TaskOptions {
  capability: string;
  actions: Record<string, TaskAction>;
  periodicTask?: PeriodicTask;
  table: Table;
  clock: Clock;
}

/** Runs the background tasks that are due, until the invocation runs out of time. The next sweep enqueues the rest. */
export async function runBackgroundTasks(
  { capability, actions, periodicTask, table, clock }: TaskOptions,
  invocation: Invocation,
): Promise<void> {
  const { cluster, telemetry, correlationId, deadline } = invocation;
  const tasks = new BackgroundTasks(table, capability, cluster.alias);

  async function attempt({ id, action, args, object, why }: BackgroundTask): Promise<boolean> {
    const outcome = await actions[action]?.(args as never, invocation, clock());
    if (!outcome) throw new Error(`There is no background task "${action}". It may be from a later release.`);
    if (outcome === 'later') return false;
    if (outcome === 'done') {
      const origin = { cluster: cluster.alias, actor: `outrigger/${capability}`, correlationId };
      const stamp = { id: newEntryId(), time: clock().toISOString() };
      await new AuditLog(table, clock).append({ ...origin, ...stamp, object, action, why, outcome: 'Succeeded' });
    }
    if (id !== periodicTask?.action) await tasks.drop(id);
    return true;
  }

  for (const task of await tasks.due(clock(), periodicTask)) {
    if (after(clock(), TIME_TO_CHECKPOINT) > deadline) return;
    const every = task.id === periodicTask?.action ? periodicTask.every : undefined;
    // A periodic task only reads, so a pause does not block it.
    const commands = every ? {} : await new CommandStore(table).over({ cluster: cluster.alias, object: task.object });
    if (pauseOn(commands, 'routine', clock()) || !(await tasks.postpone(task, deadline))) continue;
    const isDone = await attempt(task).catch((error: unknown) => {
      telemetry.count('ChoreErrors');
      telemetry.error(`The background task ${task.action} failed`, { object: task.object, error: messageOf(error) });
      return false;
    });
    const again = isDone ? every : AGAIN_AFTER;
    if (again) await tasks.postpone({ ...task, dueAt: deadline.getTime() }, after(clock(), again));
  }
}
