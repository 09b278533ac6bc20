import * as z from 'zod';
import { auditEntrySchema } from '../../shared/store/audit-entry.js';
import { operatorSchema } from '../../shared/store/operator-item.js';

const next = z
  .string()
  .optional()
  .describe('Present while there may be more. A page can be short, or empty, and have it.');

const knowledge = z
  .array(z.object({ cluster: z.string(), asOf: z.string().optional(), stale: z.boolean() }))
  .describe('When each cluster was last read whole. The answer comes from the table, and is no older than that.');

const answer = <Shape extends z.ZodRawShape>(shape: Shape) => z.object({ now: z.string(), knowledge, ...shape });

const identity = { cluster: z.string(), kind: z.string(), namespace: z.string().optional(), name: z.string() };

const pause = z.object({
  cluster: z.string().optional(),
  object: z.string().optional(),
  by: z.string(),
  since: z.string(),
  until: z.string().optional(),
  reason: z.string().optional(),
  all: z.boolean(),
});

const hold = z.object({
  cluster: z.string(),
  object: z.string().describe('The resource that holds it.'),
  description: z.string(),
  since: z.string(),
});

const resource = z.object({
  ...identity,
  ready: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  since: z.string().optional().describe('When Ready last changed.'),
  owner: z.string().optional().describe('From its label outrigger.dev/owner, or owner.'),
  observedAt: z.string().optional().describe('When the object itself was last read.'),
  error: z.string().optional().describe('Why the last reconcile failed.'),
});

const status = z.record(z.string(), z.unknown()).optional().describe('As it is in the cluster.');

const objectRef = z.object(identity).omit({ cluster: true });

const relations = z.array(
  objectRef.extend({ exists: z.boolean(), ready: resource.shape.ready.optional(), message: z.string().optional() }),
);

const trouble = z.object({
  severity: z.enum(['incident', 'page', 'ticket', 'notReady']).describe('An incident is a containment under way.'),
  reason: z.string().describe('For a page or a ticket, also its section of the troubleshooting page.'),
  message: z.string(),
  cluster: z.string().optional(),
  resource: objectRef.optional(),
  owner: z.string().optional(),
  since: z.string().optional(),
});

const plot = z.object({
  request: z.number().optional(),
  recommended: z.number().optional(),
  recentFrom: z.string().optional(),
  recent: z.array(z.number().nullable()).describe('The last day, a value for each five minutes.'),
  days: z.array(z.object({ day: z.string(), peak: z.number(), mean: z.number() })),
});

const objective = z.object({
  name: z.string(),
  title: z.string(),
  target: z.number().describe('The share of events that must be good.'),
  limit: z.number().optional().describe('For a latency, the milliseconds past which an event is bad.'),
  events: z.number(),
  faults: z.number(),
  achieved: z.number().optional().describe('The share that was good.'),
  p95: z.number().optional().describe('In milliseconds.'),
  budgetLeft: z.number().optional().describe('A share. Below zero, the objective is missed.'),
  burnRate: z.number().optional().describe('In the last hour. At 1 the budget just lasts.'),
});

const plan = z.object({
  id: z.string(),
  ...identity,
  why: z.string(),
  urgency: z.enum(['normal', 'containment']),
  proposedAt: z.string(),
  state: z.string(),
  message: z.string(),
  steps: z.array(
    z.object({
      description: z.string(),
      done: z.boolean(),
      target: z.string().optional(),
      before: z.unknown().optional().describe('What it expects to find, if the plan knows.'),
      after: z.unknown().optional().describe('What it sets.'),
    }),
  ),
});

const backup = z.object({
  cluster: z.string(),
  namespace: z.string(),
  name: z.string(),
  phase: z.enum(['Completed', 'PartiallyFailed', 'Unfinished', 'Damaged', 'Deleting']),
  schedule: z.string().optional(),
  startedAt: z.string().optional(),
  expiresAt: z.string().optional(),
  objects: z.int().optional(),
  size: z.int().optional().describe('Of the archive, in bytes.'),
  snapshots: z.int().optional(),
});

const saving = z.object({
  cluster: z.string(),
  namespace: z.string(),
  name: z.string().describe("The Rightsizer's."),
  target: z.string(),
  present: z.string().optional(),
  recommended: z.string().optional(),
  confidence: z.string().optional(),
  monthlyUSD: z.number().optional(),
  savingUSD: z.number().optional().describe('A month. Below zero, the advice costs more.'),
  state: z.string().describe('One word for what is being done about it, or why nothing is.'),
  patch: z.string().optional().describe('The advice as strategic merge patches, in YAML.'),
});

const link = z.string().describe('It needs no credentials, and holds for five minutes.');

const check = z.object({
  link: z.string(),
  outcome: z.enum(['pass', 'fail', 'pending', 'skipped']),
  message: z.string(),
  fix: z.string().optional(),
});

export const responses = {
  clusters: answer({
    deployment: z.object({ name: z.string(), region: z.string(), caller: z.string() }),
    clusters: z.array(
      z.object({
        cluster: z.string(),
        name: z.string(),
        region: z.string(),
        healthy: z.boolean(),
        problems: z.array(z.string()),
        sweptAt: z.string().optional(),
        watcherSeenAt: z.string().optional(),
        resources: z.int(),
        notReady: z.int(),
        plans: z.int(),
        approvals: z.int().describe('The plans that wait for one.'),
      }),
    ),
    pauses: z.array(pause).describe('Those in force; at most 500.'),
    holds: z.array(hold).describe('What Outrigger keeps paused, suspended or cut off.'),
    trouble: z.array(trouble).describe('The gravest first; at most 100.'),
    kinds: z.array(z.string()).describe('Those of the capabilities that are enabled.'),
  }),
  resources: answer({ items: z.array(resource.extend({ status })), next }),
  resource: answer({
    resource,
    status,
    dependencies: relations.describe('What its last reconcile read; at most 50.'),
    dependents: relations.describe('The resources that read it; at most 50.'),
    nextLook: z.string(),
    plan: plan.optional(),
    pauses: z.array(pause),
    history: z.array(auditEntrySchema).describe('Its last 20 audit entries, the newest first.'),
  }),
  usage: z.object({
    containers: z
      .array(z.object({ name: z.string(), cpu: plot, memory: plot }))
      .describe('Of the busiest pod, in thousandths of a core and in bytes.'),
  }),
  slo: z.object({
    window: z.string(),
    from: z.string(),
    objectives: z.array(objective),
    alertsRaised: z.number(),
    rollbacks: z.number(),
    rotations: z.number(),
    rotationFailures: z.number(),
    driftRepairs: z.number(),
    containments: z.number(),
    timeToContainment: z.number().optional().describe('Its p95, in milliseconds.'),
  }),
  savings: answer({ items: z.array(saving), next }),
  operators: answer({
    items: z
      .array(
        z.object({
          cluster: z.string(),
          takenAt: z.string().optional(),
          gaps: z.array(z.string()).describe('What it may lack.'),
          operators: z.array(operatorSchema),
        }),
      )
      .describe('One for each cluster, and at most 10 in a page.'),
    next,
  }),
  plans: answer({ items: z.array(plan), next }),
  audit: z.object({ items: z.array(auditEntrySchema).describe('The newest first.'), next }),
  diagnosis: z.object({ checks: z.array(check) }),
  backups: z.object({ items: z.array(backup), next }),
  download: z.object({ archive: link, manifest: link }),
  report: z.object({ report: link }),
  done: z.object({ message: z.string(), correlationId: z.string() }),
  run: z.object({
    message: z.string(),
    correlationId: z.string(),
    run: z.string().describe('The name that its RunbookRun will have.'),
  }),
  redrive: z.object({ moved: z.int(), more: z.boolean() }),
  error: z.object({ error: z.object({ code: z.string(), message: z.string() }) }),
};

export type ResourceView = z.infer<typeof resource>;
export type BackupView = z.infer<typeof backup>;
export type SavingView = z.infer<typeof saving>;
export type PlanView = z.infer<typeof plan>;
export type HoldView = z.infer<typeof hold>;
export type PauseView = z.infer<typeof pause>;
export type Trouble = z.infer<typeof trouble>;
export type Check = z.infer<typeof check>;
export type Knowledge = z.infer<typeof knowledge>;
