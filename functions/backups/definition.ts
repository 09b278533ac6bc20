import { TENANT_USER } from '../../shared/names.js';
import { defineCapability, PAST_ALARM_TIME } from '../../shared/sdk/core.js';
import { apiPermissions } from './api/permissions.js';
import { backups } from './backup/kind.js';
import { PLATFORM_USER } from './names.js';
import { restores } from './restore/kind.js';
import { awsPermissions } from './permissions.js';
import { backupSchedules } from './schedule/kind.js';
import { checkSettings, settings } from './settings.js';

export { type Backup, backups } from './backup/kind.js';
export { FROM_SCHEDULE_ANNOTATION, SNAPSHOT_PREFIX, TAGS } from './names.js';
export { hasEnded } from './outcome.js';
export { type Restore, restores } from './restore/kind.js';
export { describeLine, type Report } from './restore/report.js';
export { FILLING_ACTIONS } from './permissions.js';
export { type BackupSchedule, backupSchedules, memberOf } from './schedule/kind.js';

export const backupsCapability = defineCapability({
  name: 'backups',
  description: 'Backs up objects, volumes and databases, restores them, and proves by drills that they restore.',
  enabledByDefault: true,
  timeoutSeconds: 180,
  memoryMiB: 1024,
  batchSize: 1, // each may need all of the time and memory
  kinds: [backups, restores, backupSchedules],
  settings,
  checkSettings,
  endpoints: ['ec2', 'rds'],
  hasBackgroundTasks: true,
  checksTenure: true,
  alerts: [
    {
      name: 'RpoBreaches',
      description: 'A BackupSchedule has had no good backup within its rpo',
      severity: 'page',
      remedy:
        'Describe the schedule to see its last Backup, whose status says why it failed. After you fix the cause, the next backup clears this.',
      ...PAST_ALARM_TIME,
    },
    {
      name: 'DrillsFailed',
      description: "A BackupSchedule's last drill failed",
      severity: 'ticket',
      remedy:
        "Do not rely on that backup. Describe the Restore that the schedule's lastDrill names, to see what failed.",
      holds: ({ seen }) => Boolean(seen?.status?.conditions?.some(({ reason }) => reason === 'DrillFailed')),
      isAnnounced: true,
    },
  ],
  impersonates: [
    { user: TENANT_USER, role: 'edit' },
    { user: PLATFORM_USER, role: 'cluster-admin' },
  ],
  kubePermissions: [backups, restores].map((type) => ({ type, verbs: ['create', 'delete'] })),
  awsPermissions,
  apiPermissions,
});
