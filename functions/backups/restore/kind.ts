import * as z from 'zod';
import {
  commonSpec,
  defineKind,
  duration,
  exactlyOneOf,
  guardrailsSchema,
  matching,
  namespaceName,
  objectName,
  planStatusSchema,
  type ResourceOf,
  unchanging,
  validated,
} from '../../../shared/sdk/core.js';
import { filterFields, lines, ONLY_PLATFORM } from '../fields.js';
import { FINAL_PHASES } from '../outcome.js';
import { transformFields } from './transform-fields.js';

export const DEFAULT_TIMEOUT = '4h';

export const restoreOptionsSchema = z.object({
  backupName: objectName()
    .optional()
    .describe('The backup to restore. It is read from the bucket, so its Backup object need not exist.'),
  scheduleName: objectName()
    .optional()
    .describe("Restores this schedule's newest backup that fully covers the requested namespaces."),
  from: z
    .object({
      cluster: matching(/^[a-z0-9][a-z0-9-]*$/, 40, "must be a cluster's alias")
        .optional()
        .describe('Default this one, then its predecessor. A tenant can name only those.'),
      namespace: namespaceName().optional().describe(`${ONLY_PLATFORM} Where the Backup was. Default this one's.`),
    })
    .optional()
    .describe('Where the backup was made.'),
  ...filterFields,
  namespaceMapping: z
    .record(z.string(), namespaceName())
    .meta({ maxProperties: 256 })
    .optional()
    .describe(`${ONLY_PLATFORM} From the backup's namespaces to those to restore into.`),
  existingResourcePolicy: z
    .enum(['none', 'update'])
    .optional()
    .describe(
      'By default an object that exists and differs is left, and the restore is PartiallyFailed. none accepts that. With update, the restore is a plan, and obeys the guardrails.',
    ),
  restorePVs: z.boolean().optional().describe('Default true. With false, claims are made empty.'),
  restoreDatabases: z
    .boolean()
    .optional()
    .describe(
      'Whether to make a copy of each database beside its original. Default: of those that the Backup lists, unless filters choose only a part. Either value accepts a PostgresCluster that keeps its present data.',
    ),
  zoneMapping: z
    .record(z.string(), z.string().max(64))
    .meta({ maxProperties: 16 })
    .optional()
    .describe("From the volumes' zones to those to make them in, as for another Region."),
  databaseNetwork: z
    .object({
      subnetGroup: z.string().max(255).describe('A DB subnet group.'),
      securityGroupIds: z.array(z.string().max(32)).min(1).max(5).describe('Security groups in its VPC.'),
    })
    .optional()
    .describe(`${ONLY_PLATFORM} For RDS copies, in place of their originals' network.`),
  restoreStatus: z
    .object({
      includedResources: filterFields.includedResources.describe('Kinds, as kubectl takes them. Default none.'),
      excludedResources: filterFields.excludedResources,
    })
    .optional()
    .describe('The kinds whose status subresource is restored too.'),
  ...transformFields,
  dryRun: z.boolean().optional().describe('List what it would create, skip and find in conflict, and change nothing.'),
  drill: z.boolean().optional().describe('Restore into scratch namespaces, compare, and remove them.'),
  timeout: duration('1m').optional().describe(`When to give up. Default ${DEFAULT_TIMEOUT}.`),
});

const count = (description: string) => z.int().optional().describe(description);

export const restoreStatusSchema = z.object({
  phase: z.enum(['New', 'InProgress', ...FINAL_PHASES]).describe('The current phase.'),
  backup: z.string().optional().describe('The backup that is restored, as cluster/namespace/name.'),
  schedule: z.string().optional().describe('The BackupSchedule that it names, if any.'),
  isDrill: z.boolean().optional().describe('True for a drill.'),
  backupTimestamp: z.string().optional().describe('When that backup began.'),
  startTimestamp: z.string().optional().describe('When the restore began.'),
  completionTimestamp: z.string().optional().describe('When it ended.'),
  restoreTime: z
    .string()
    .optional()
    .describe('From its start until all was in place; in a drill that runs pods, until they were ready.'),
  counts: z
    .object({
      create: count('Made, or in a dry run, to be made.'),
      update: count('Changed to what the backup has.'),
      skip: count('Already present and identical, or of a kind that is not restored.'),
      conflict: count('Already present and different, and left unchanged.'),
      leftOut: count('Beyond the permissions of edit, bound to the source cluster, or unsafe in a drill.'),
      fail: count('Rejected, or without its data.'),
    })
    .optional()
    .describe('The number of objects with each result.'),
  details: lines('A line for each object, the most severe first. The report has them all.'),
  databases: lines('Each copy, by name.'),
  problems: lines('What went wrong, besides objects that failed.'),
  warnings: lines('Things worth knowing that are not failures.'),
  report: z.string().optional().describe("The report's key in the bucket."),
  plan: planStatusSchema.optional().describe('The plan of a restore that overwrites.'),
});

export const restores = defineKind({
  kind: 'Restore',
  plural: 'restores',
  shortName: 'orestore',
  namespaced: true,
  cleansUp: true,
  workingReasons: ['New', 'InProgress'],
  description: 'Brings a backup back, previews that, or proves it in a drill. It runs once.',
  spec: validated(
    restoreOptionsSchema.extend({
      guardrails: guardrailsSchema.optional().describe('What holds back an update.'),
      ...commonSpec,
    }),
    exactlyOneOf('backupName', 'scheduleName'),
    {
      rule: '!has(self.drill) || !self.drill || !(has(self.namespaceMapping) || has(self.existingResourcePolicy) || has(self.dryRun))',
      message: 'a drill takes no namespaceMapping, existingResourcePolicy or dryRun',
    },
    ...unchanging(...Object.keys(restoreOptionsSchema.shape)),
  ),
  status: restoreStatusSchema,
  unfinishedWorkOf: ({ phase }) =>
    phase === 'InProgress' ? 'It is under way. Wait for its end, or delete it.' : undefined,
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Backup', jsonPath: '.status.backup', wide: true },
  ],
});

export type Restore = ResourceOf<typeof restores>;
export type RestoreStatus = z.infer<typeof restoreStatusSchema>;
export type RestoreOptions = z.infer<typeof restoreOptionsSchema>;
