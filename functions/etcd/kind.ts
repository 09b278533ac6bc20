import * as z from 'zod';
import {
  commonSpec,
  duration,
  labelValue,
  matching,
  objectName,
  quantity,
  validated,
} from '../../shared/engine/fields.js';
import { defineKind, type ResourceOf } from '../../shared/engine/kind.js';
import { cron, guardrailsSchema, timeZone } from '../../shared/engine/plans/guardrail-fields.js';
import { planStatusSchema } from '../../shared/engine/plans/report.js';
import { everOpens } from '../../shared/schedule/windows.js';

export const DEFAULTS = {
  size: 3,
  image: 'gcr.io/etcd-development/etcd',
  storage: '8Gi',
  resources: { requests: { cpu: '100m', memory: '256Mi' } },
  keepHistory: '1h',
  replaceAfter: '10m',
  snapshots: { schedule: '0 * * * *', keep: 24 },
};

const ODD = 'must be odd: an even number of members survives no more failures than one fewer does';
const amounts = () => z.object({ cpu: quantity('500m').optional(), memory: quantity('1Gi').optional() });

const toleration = z.object({
  key: z.string().max(317).optional().describe("A taint's key."),
  operator: z.enum(['Equal', 'Exists']).optional().describe('Default Equal.'),
  value: labelValue.optional().describe('Its value.'),
  effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']).optional().describe('Default any.'),
});

/** A change to any of these restarts the members. */
export const podFields = z.object({
  version: matching(
    /^3\.[4-6]\.(0|[1-9][0-9]{0,2})$/,
    8,
    'must be a whole version from 3.4 to 3.6, such as "3.5.21"',
  ).describe('It goes up one minor version at a time, and never down.'),
  image: matching(/^[!-~]+$/, 512, 'must be an image')
    .optional()
    .describe(`With that version of etcd on its PATH. Default ${DEFAULTS.image}:vVERSION.`),
  resources: z
    .object({
      requests: amounts().optional().describe('What it is sure to get.'),
      limits: amounts().optional().describe('The most.'),
    })
    .optional()
    .describe(`Of each member. Default requests of ${Object.values(DEFAULTS.resources.requests).join(' and ')}.`),
  nodeSelector: z.record(z.string(), labelValue).meta({ maxProperties: 16 }).optional().describe('As in a pod.'),
  tolerations: z.array(toleration).max(16).optional().describe('As in a pod.'),
  keepHistory: duration('5m')
    .optional()
    .describe(`Older revisions of keys are compacted away. Default ${DEFAULTS.keepHistory}.`),
});

const snapshots = z
  .object({
    schedule: cron.optional().describe(`Five fields, as in a CronJob. Default "${DEFAULTS.snapshots.schedule}".`),
    timeZone: timeZone.optional().describe('Default UTC.'),
    keep: z.int().min(1).max(500).optional().describe(`How many. Default ${DEFAULTS.snapshots.keep}.`),
  })
  .refine(
    ({ schedule, timeZone }) => !schedule || everOpens({ cron: schedule, timeZone }),
    'must have a schedule that comes round',
  );

const spec = podFields.extend({
  size: validated(
    z
      .int()
      .min(1)
      .max(7)
      .refine((size) => size % 2 === 1, ODD),
    { rule: 'self % 2 == 1', message: ODD },
  )
    .optional()
    .describe(`How many members. Default ${DEFAULTS.size}.`),
  storage: z
    .object({
      size: quantity('8Gi').optional(),
      storageClassName: objectName().optional().describe("Default the cluster's."),
    })
    .optional()
    .describe(`For the volume of each new member. Default ${DEFAULTS.storage}.`),
  replaceAfter: duration('1m')
    .optional()
    .describe(`A member that is down for so long is replaced. Default ${DEFAULTS.replaceAfter}.`),
  snapshots: snapshots.optional().describe("To the deployment's bucket."),
  restore: z
    .object({
      cluster: objectName().describe('An EtcdCluster of this namespace. It need not exist any more.'),
      snapshot: matching(/^[0-9]{8}T[0-9]{6}Z-[0-9a-f]{16}$/, 33, 'must be a name as in status.snapshots')
        .optional()
        .describe('Default its newest, if only one cluster has had that name.'),
    })
    .optional()
    .describe('What a new cluster begins with. It never touches one that has volumes.'),
  guardrails: guardrailsSchema.optional().describe('Limits on restarts and on the removal of members.'),
  ...commonSpec,
});

const status = z.object({
  endpoint: z.string().optional().describe('For clients.'),
  clientSecret: z.string().optional().describe('The Secret with their certificate.'),
  healthy: z.string().optional().describe('How many voters are, out of how many.'),
  version: z.string().optional().describe('The lowest that a member runs.'),
  leader: z.string().optional().describe('Which member.'),
  members: z.array(z.string()).optional().describe('Each, with its role and state.'),
  snapshots: z.array(z.string()).optional().describe('The newest 24.'),
  plan: planStatusSchema.optional().describe('The plan that is open, or else the last.'),
});

export const etcdClusters = defineKind({
  kind: 'EtcdCluster',
  plural: 'etcdclusters',
  shortName: 'oetcd',
  namespaced: true,
  workingReasons: ['Changing', 'Restoring'],
  description: 'An etcd cluster in this namespace. Deleting this object stops it, and keeps its volumes and snapshots.',
  spec,
  status,
  columns: [
    { name: 'Healthy', jsonPath: '.status.healthy' },
    { name: 'Version', jsonPath: '.status.version' },
    { name: 'Leader', jsonPath: '.status.leader', wide: true },
  ],
});

export type EtcdCluster = ResourceOf<typeof etcdClusters>;
export type EtcdStatus = z.infer<typeof status>;
