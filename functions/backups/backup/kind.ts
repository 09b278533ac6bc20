import * as z from 'zod';
import { DATABASE_SORTS } from '../../../shared/backups/manifest.js';
import {
  celIsDuration,
  celSeconds,
  commonSpec,
  defineKind,
  duration,
  exactlyOneOf,
  labelSelector,
  matching,
  namespacePatterns,
  objectName,
  rdsName,
  type ResourceOf,
  unchanging,
  validated,
} from '../../../shared/sdk/core.js';
import { filterFields, lines, ONLY_PLATFORM } from '../fields.js';
import { SCHEDULE_LABEL } from '../names.js';
import { FINAL_PHASES } from '../outcome.js';

export const DEFAULT_TIMEOUT = '4h';
export const HOOK_SECONDS = { usual: 30, most: 60 };

const hook = z.object({
  exec: z
    .object({
      container: z.string().max(63).optional().describe("Default the pod's first."),
      command: z.array(z.string().max(4096)).min(1).max(32).describe('Run as it is, with no shell.'),
      onError: z
        .enum(['Fail', 'Continue'])
        .optional()
        .describe("Default Fail. If a hook before fails, its namespace's snapshots are not taken."),
      timeout: validated(duration('1s'), {
        rule: `!${celIsDuration('self')} || ${celSeconds('self')} <= ${HOOK_SECONDS.most}`,
        message: `must be at most ${HOOK_SECONDS.most}s`,
      })
        .optional()
        .describe(`Default ${HOOK_SECONDS.usual}s.`),
    })
    .describe('A command in the pod.'),
});

const podHooks = z.object({
  name: z.string().max(63).describe('A name for the hook, which is used in messages.'),
  includedNamespaces: namespacePatterns().max(16).optional().describe(`${ONLY_PLATFORM} Default all of the backup's.`),
  labelSelector: labelSelector().optional().describe('Selects the running pods to run the hooks in. Default all.'),
  pre: z.array(hook).max(4).optional().describe('The commands to run before the snapshots, in order.'),
  post: z
    .array(hook)
    .max(4)
    .optional()
    .describe('The commands to run as soon as the snapshots have begun. They run even after a failure.'),
});

const database = validated(
  z.object({
    postgresCluster: objectName().optional().describe('A PostgresCluster in this namespace.'),
    rdsCluster: rdsName().optional().describe('An Aurora or Multi-AZ cluster.'),
    rdsInstance: rdsName().optional().describe('An instance that is in no cluster.'),
    dynamoTable: matching(/^[\w.-]{3,}$/, 255, "must be a table's name, and not an ARN")
      .optional()
      .describe('A DynamoDB table.'),
  }),
  exactlyOneOf('postgresCluster', ...DATABASE_SORTS),
);

export const templateSchema = z.object({
  ...filterFields,
  snapshotVolumes: z.boolean().optional().describe("Whether to snapshot the claims' volumes. Default true."),
  snapshotDatabases: z
    .boolean()
    .optional()
    .describe('Whether to snapshot the PostgresClusters that it takes. Default true.'),
  databases: z
    .array(database)
    .max(32)
    .optional()
    .describe('Other databases to snapshot. They must belong to the namespace, by tag or by grant.'),
  hooks: z
    .object({ resources: z.array(podHooks).max(8).describe('Each applies to the pods that it selects.') })
    .optional()
    .describe("Commands around the snapshots. Velero's pod annotations are honoured too."),
  copyToSecondRegion: z
    .boolean()
    .optional()
    .describe('Also keep a copy in the Region that the setting backupCopies names.'),
  timeout: duration('1m').optional().describe(`When to give up. Default ${DEFAULT_TIMEOUT}.`),
  ttl: duration('1h').optional().describe('How long after its start its data is deleted. Default never.'),
});

export const backupStatusSchema = z.object({
  phase: z.enum(['New', 'InProgress', ...FINAL_PHASES, 'Expired']).describe('The current phase.'),
  id: z
    .string()
    .optional()
    .describe("The backup's id. Its snapshots have the id in the tag outrigger.dev/backup, or in their names."),
  schedule: z.string().optional().describe('The BackupSchedule that made it, or whose template it was made from.'),
  startTimestamp: z.string().optional().describe('When it began.'),
  completionTimestamp: z.string().optional().describe('When it ended.'),
  expiration: z.string().optional().describe('When its data is deleted.'),
  objects: z.int().optional().describe('How many objects are in the archive so far.'),
  location: z.string().optional().describe('The archive.'),
  snapshots: lines('Each snapshot, with its id.'),
  problems: lines('What is missing from the backup.'),
  incompleteNamespaces: lines(
    'The namespaces that the backup does not fully cover. The others can be restored completely.',
  ),
  needs: lines('The cluster-scoped objects that its namespaces need. Only a backup in outrigger-system holds them.'),
  warnings: lines('Things worth knowing that are not failures.'),
  leftOut: lines('The kinds that are in the namespace, and that the role edit may not read.'),
});

export const backups = defineKind({
  kind: 'Backup',
  // A schedule does not know of a backup that someone adds to it by hand.
  alsoWakes({ metadata: { namespace, labels }, status }) {
    const name = labels?.[SCHEDULE_LABEL];
    return name && status?.phase === 'Completed' ? { kind: 'BackupSchedule', namespace, name } : undefined;
  },
  plural: 'backups',
  shortName: 'obackup',
  namespaced: true,
  cleansUp: true,
  workingReasons: ['InProgress'],
  description: 'One restore point: objects, volumes and databases. Deleting this object keeps its data.',
  spec: validated(templateSchema.extend(commonSpec), ...unchanging(...Object.keys(templateSchema.shape))),
  status: backupStatusSchema,
  unfinishedWorkOf: ({ phase }) =>
    phase === 'InProgress'
      ? 'It is under way, and may have hooks still to run. Wait for its end, or delete it.'
      : undefined,
  columns: [{ name: 'Phase', jsonPath: '.status.phase' }],
});

export type Backup = ResourceOf<typeof backups>;
export type BackupStatus = z.infer<typeof backupStatusSchema>;
export type Template = z.infer<typeof templateSchema>;
export type Hook = z.infer<typeof hook>['exec'];
