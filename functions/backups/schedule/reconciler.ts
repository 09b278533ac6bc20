import { mapConcurrently } from '../../../shared/collections.js';
import type { Readers } from '../../../shared/engine/clients.js';
import { type Action, defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { ignoreExisting } from '../../../shared/kube/errors.js';
import { keyOf, refTo, type ResourceType } from '../../../shared/kube/objects.js';
import { backups } from '../backup/kind.js';
import { refusalOf } from '../backup/reconciler.js';
import { discardIdOf, discardTask } from '../background-tasks.js';
import { SCHEDULE_LABEL } from '../names.js';
import { clusterIdOf, objectionToBackup, originOf } from '../origin.js';
import type { Ports } from '../ports.js';
import { restores } from '../restore/kind.js';
import { backupsOfSchedule } from './catalog.js';
import { decideSchedule } from './decide.js';
import { type BackupSchedule, backupSchedules, handleOf } from './kind.js';
import type { ScheduleMemo, ScheduleObservation, ScheduleStep } from './state.js';

type ScheduleAction<Name> = Action<ScheduleStep & { action: Name }, BackupSchedule, ScheduleObservation, ScheduleMemo>;

/** The memo moves on only once the action is done, and each can be repeated. */
const remembered =
  <Name>(action: ScheduleAction<Name>): ScheduleAction<Name> =>
  async (step, input, write, work) => {
    await action(step, input, write, work);
    await work.remember({ ...input.memo, ...step.afterwards });
  };

const creating =
  (type: ResourceType): ScheduleAction<'createBackup' | 'createDrill'> =>
  ({ metadata, spec }, { resource }, write) => {
    const { apiVersion, kind } = type;
    const manifest = { apiVersion, kind, metadata: { ...metadata, namespace: resource.metadata.namespace }, spec };
    return write.create(type, manifest).catch(ignoreExisting);
  };

export function scheduleReconciler(ports: Ports): Reconciler {
  async function observe(
    schedule: BackupSchedule,
    read: Readers,
    { attempt, drill, retired = [] }: ScheduleMemo = {},
  ): Promise<ScheduleObservation> {
    const { namespace = '', name } = schedule.metadata;
    const options = { namespace, labelSelector: `${SCHEDULE_LABEL}=${handleOf(name)}` };
    // Before the bucket, which then has all that these say is done.
    const named = {
      backup: attempt && (await read.get(backups, { namespace, name: attempt.name })),
      drill: drill === undefined ? undefined : await read.get(restores, { namespace, name: drill }),
    };
    const taskIds = new Set(retired.length > 0 ? await read.pendingTaskIds() : []);
    const [clusterId, tenure, stored, ...objects] = await Promise.all([
      clusterIdOf(read),
      read.tenureOf(namespace),
      backupsOfSchedule(ports.home.repository, originOf(schedule, read)),
      read.list(backups, options),
      read.list(restores, options),
    ]);
    return {
      ...named,
      clusterId,
      // Those of an earlier namespace of this name neither count nor are deleted.
      stored: stored.filter((backup) => !objectionToBackup(backup, read.cluster, tenure)),
      objects: objects.flat(),
      unordered: retired.filter((id) => !taskIds.has(discardIdOf({ id, name, occasion: 'unwanted' }))),
      refusal: refusalOf(namespace, schedule.spec.template ?? {}, ports),
    };
  }

  return defineReconciler({
    kind: backupSchedules,
    observe,
    decide: decideSchedule,
    actions: {
      createBackup: remembered<'createBackup'>(creating(backups)),
      createDrill: remembered<'createDrill'>(creating(restores)),
      retireBackups: remembered<'retireBackups'>((step, { resource, now }, _, { tasks }) => {
        const why = `The BackupSchedule ${resource.metadata.name} no longer keeps it.`;
        return mapConcurrently(step.backups, 8, (backup) =>
          tasks.put(discardTask({ ...backup, occasion: 'unwanted' }, now, why)),
        );
      }),
      deleteRecord: ({ object }, _, write) =>
        write.delete(object.kind === restores.kind ? restores : backups, object.metadata),
      sendNotice: remembered<'sendNotice'>(({ message }, { resource: { metadata } }, write) =>
        write.notify({
          subject: `Outrigger: the backups of ${metadata.namespace}/${metadata.name} need a look`,
          text: `BackupSchedule ${metadata.namespace}/${metadata.name} in ${write.cluster.alias}: ${message}`,
          attributes: { type: 'Backup', cluster: write.cluster.alias, object: keyOf(refTo(backupSchedules, metadata)) },
        }),
      ),
    },
  });
}
