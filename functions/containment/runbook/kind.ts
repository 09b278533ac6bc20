import * as z from 'zod';
import { alarmField } from '../../../shared/checks/fields.js';
import { everOpens } from '../../../shared/schedule/windows.js';
import {
  commonSpec,
  cron,
  defineKind,
  duration,
  exactlyOneOf,
  guardrailsSchema,
  labelSelector,
  type ResourceOf,
  timeZone,
  validated,
} from '../../../shared/sdk/core.js';
import { MAX_STEPS, stepSchema } from '../steps/fields.js';
import { parameterSchema } from './parameters.js';

/** A run's plan contains the steps, and must fit in one table item. */
const MAX_STEP_BYTES = 32_768;

const trigger = validated(
  z
    .object({
      alarm: alarmField().optional(),
      alertmanager: z
        .object({
          matchLabels: validated(z.record(z.string(), z.string().max(256)).meta({ maxProperties: 16 }), {
            rule: 'size(self) > 0',
            message: 'must have a label, such as alertname',
          }).describe("Outside outrigger-system, only alerts whose label namespace is the Runbook's can match."),
        })
        .optional()
        .describe("Fires on matching alerts in the cluster's Alertmanager."),
      schedule: cron.optional().describe('A cron schedule with five fields, as in a CronJob.'),
      timeZone: timeZone.optional().describe('The time zone of the schedule. Default UTC.'),
      silencedUntil: z
        .string()
        .max(40)
        .meta({ format: 'date-time' })
        .optional()
        .describe('The trigger starts no run before this time.'),
    })
    .refine(
      ({ schedule, timeZone }) => !schedule || everOpens({ cron: schedule, timeZone }),
      'must have a schedule that occurs',
    ),
  exactlyOneOf('alarm', 'alertmanager', 'schedule'),
);

/** The fields that a run copies from its Runbook. */
export const procedureFields = {
  scope: z
    .object({
      namespaceSelector: labelSelector()
        .optional()
        .describe('The namespaces that a parameter may name. {} selects all. Only in outrigger-system.'),
      selector: labelSelector().optional().describe('The objects that a parameter may name. Default all.'),
    })
    .optional()
    .describe('What a parameter may name. An alarm or alert about anything else starts no run.'),
  steps: z
    .array(stepSchema)
    .min(1)
    .max(MAX_STEPS)
    .refine((steps) => JSON.stringify(steps).length <= MAX_STEP_BYTES, `must be at most ${MAX_STEP_BYTES} bytes in all`)
    .describe('The steps, in order. Each has exactly one of these fields.'),
  onFailure: z
    .enum(['Hold', 'Undo'])
    .optional()
    .describe('What to do when a step fails. Default Hold, which keeps what was done.'),
  onRecovery: z
    .enum(['Keep', 'Undo'])
    .optional()
    .describe('What to do when the alarm or alert has been over for five minutes. Default Keep.'),
  guardrails: guardrailsSchema.optional().describe('Limits on when and how a run makes changes.'),
};

const parameters = z
  .array(parameterSchema)
  .max(16)
  .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] });

const incident = z.object({
  trigger: z.string().describe('The trigger that fires.'),
  target: z.string().optional().describe('The objects that its parameters name.'),
  since: z.string().describe('When it began to fire.'),
  summary: z.string().optional().describe('What the alarm or alert says about itself.'),
  state: z
    .enum(['Unresolved', 'Waiting', 'Containing', 'Contained'])
    .describe('Unresolved and Waiting mean that nothing is being done about it, and make the Runbook not Ready.'),
  message: z.string().describe('The state in full.'),
  run: z.string().optional().describe('The newest run for it.'),
});

export const runbooks = defineKind({
  kind: 'Runbook',
  plural: 'runbooks',
  incidentReasons: ['IncidentWaiting', 'IncidentUnresolved'],
  shortName: 'orunbook',
  namespaced: true,
  workingReasons: ['NoHealthyRevision'],
  maxNameLength: 48,
  description: 'Steps to take when an alarm fires, on a schedule, or on request.',
  spec: z.object({
    triggers: z
      .array(trigger)
      .max(16)
      .optional()
      .describe('What starts a run. A Runbook without triggers is only run by hand.'),
    parameters: parameters
      .optional()
      .describe(
        'The parameters, whose values come from "outrigger run --param", an alert\'s labels or an alarm\'s dimensions.',
      ),
    ...procedureFields,
    cooldown: duration('0s')
      .optional()
      .describe('The time from the end of a run until an alarm or alert can start the next. Default 30m.'),
    healthyAfter: duration('1m')
      .optional()
      .describe('How long a revision must be healthy before a rollback may return to it. Default 10m.'),
    historyLimit: z.int().min(1).max(100).optional().describe('How many finished runs to keep. Default 10.'),
    ...commonSpec,
  }),
  status: z.object({
    triggers: z
      .array(z.string())
      .optional()
      .describe('The state of each trigger, and why one that fires has started no run.'),
    incidents: z.array(incident).optional().describe('The alarms and alerts that are firing, the most urgent first.'),
    steps: z.array(z.string()).optional().describe('One line for each step, for whoever runs the Runbook by hand.'),
    healthyRevisions: z.array(z.string()).optional().describe('The revisions that a rollback would return to.'),
    warnings: z.array(z.string()).optional().describe('What may keep a step from having its effect.'),
    parameters: z
      .array(z.looseObject({}).meta({ 'x-kubernetes-preserve-unknown-fields': true }))
      .optional()
      .describe('A copy of spec.parameters, which the API validates requests against.'),
    lastRun: z.string().optional().describe('The newest RunbookRun.'),
    lastRequest: z.string().optional().describe('The last "outrigger run" that was started.'),
  }),
  columns: [{ name: 'Last run', jsonPath: '.status.lastRun' }],
});

export type Runbook = ResourceOf<typeof runbooks>;
export type Trigger = z.infer<typeof trigger>;
export type Incident = z.infer<typeof incident>;
export type Scope = NonNullable<Runbook['spec']['scope']>;
