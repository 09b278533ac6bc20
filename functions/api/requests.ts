import * as z from 'zod';
import { DURATION_PATTERN } from '../../shared/time/duration.js';
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from './limits.js';

const objectName = z.string().regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'must be a Kubernetes name');
const reason = z.string().max(500).optional().describe('For the audit trail.');
const duration = z.string().regex(DURATION_PATTERN, 'must be a number and a unit, such as 2h or 1d');
const cluster = z.string().max(40).describe("A cluster's alias.");
const anyCluster = z
  .string()
  .regex(/^[a-z0-9-]{1,40}$/, "must be a cluster's alias")
  .describe("A cluster's alias. It may be gone.");
const kind = z.string().max(63).describe('A kind, its plural or its short name, in any case.');

const page = {
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).optional().describe(`Default ${DEFAULT_PAGE_SIZE}.`),
  cursor: z.string().max(1024).optional().describe('The `next` of the page before.'),
};

const resourceFields = { kind, namespace: objectName.optional(), name: objectName };
const optionalResource = z.object(resourceFields).partial().shape;

export const requests = {
  none: z.strictObject({}),
  cluster: z.strictObject({ cluster }),
  resource: z.strictObject({ cluster, ...resourceFields }),
  resources: z.strictObject({
    cluster: cluster.optional(),
    kind: kind.optional(),
    namespace: objectName.optional(),
    ready: z.enum(['true', 'false']).optional(),
    search: z.string().max(200).optional().describe('Words that must each be in its names, its owner or its message.'),
    status: z.enum(['true', 'false']).optional().describe('Whether each comes with its whole status.'),
    ...page,
  }),
  usage: z.strictObject({ cluster, namespace: objectName, name: objectName.describe('Of the Rightsizer.') }),
  slo: z.strictObject({ window: duration.optional().describe('From 1h to 60d. Default 28d.') }),
  savings: z.strictObject({ cluster: cluster.optional(), namespace: objectName.optional(), ...page }),
  operators: z.strictObject({ cluster: cluster.optional(), ...page }),
  survey: z.strictObject({ cluster: cluster.optional().describe('Without it, all.') }),
  plans: z.strictObject({ cluster: cluster.optional(), ...page }),
  audit: z.strictObject({
    cluster: cluster.optional(),
    ...optionalResource,
    since: z.iso.datetime({ offset: true }).optional(),
    ...page,
  }),
  diagnosis: z.strictObject({ cluster, probe: z.uuid().describe('What POST /v1/probe gave.') }),
  backups: z.strictObject({
    cluster: anyCluster.optional(),
    namespace: objectName.optional(),
    name: objectName.optional(),
    ...page,
  }),
  backup: z.strictObject({ cluster: anyCluster, namespace: objectName, name: objectName, reason }),
  report: z.strictObject({
    key: z
      .string()
      .regex(/^restores(\/[a-z0-9][a-z0-9.-]{0,252}){4}\/report\.json$/, "must be a Restore's status.report")
      .describe("The Restore's status.report."),
  }),
  approve: z.strictObject({
    plan: z.string().max(32),
    reason,
    for: duration.optional().describe('How long it holds. Default 24h, at most 7d.'),
  }),
  reject: z.strictObject({ plan: z.string().max(32), reason }),
  pause: z.strictObject({
    cluster: cluster.optional().describe('Without it, everything.'),
    ...optionalResource,
    for: duration.optional().describe('Without it, until resumed.'),
    all: z.boolean().optional().describe('Routine work too, such as renewals.'),
    reason,
  }),
  resume: z.strictObject({ cluster: cluster.optional(), ...optionalResource, reason }),
  redrive: z.strictObject({ reason }),
  command: z.strictObject({ cluster, ...resourceFields, reason }),
  named: z.strictObject({ cluster, namespace: objectName, name: objectName.describe('Of the resource.'), reason }),
  release: z.strictObject({
    cluster,
    kind: z.enum(['Canary', 'FleetRollout']).optional().describe('Default Canary.'),
    namespace: objectName,
    name: objectName.describe('Of the resource.'),
    reason,
  }),
  run: z.strictObject({
    cluster,
    namespace: objectName,
    name: objectName.describe('Of the Runbook.'),
    parameters: z.record(z.string().max(32), z.string()).optional().describe('Each value as text.'),
    dryRun: z.boolean().optional(),
    reason,
  }),
  undo: z.strictObject({ cluster, namespace: objectName, name: objectName.describe('Of the RunbookRun.'), reason }),
};
