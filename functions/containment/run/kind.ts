import * as z from 'zod';
import { defineKind, type ResourceOf } from '../../../shared/engine/kind.js';
import { digestOf } from '../../../shared/digest.js';
import { planStatusSchema } from '../../../shared/engine/plans/report.js';
import { GROUP } from '../../../shared/names.js';
import { HOUR } from '../../../shared/time/duration.js';
import { procedureFields, runbooks } from '../runbook/kind.js';

export const RUNBOOK_LABEL = `${GROUP}/runbook`;
/** Set by the Runbook while the alarm or alert that started a run is over. */
export const RECOVERED_ANNOTATION = `${GROUP}/recovered-at`;
/** A request or a slot that could not be taken up in this time is dropped: it would come as a surprise. */
export const START_WITHIN = HOUR;

/** The same cause always gives the same name, so it cannot start a second run. */
export const runNameOf = (runbook: string, causeId: string): string => `${runbook}-${digestOf(causeId).slice(0, 8)}`;

export const runbookOf = (run: string): string => run.replace(/-[^-]*$/, '');

const cause = z.object({
  type: z.enum(['Alarm', 'Alert', 'Schedule', 'Manual']).describe('The first two make it a containment.'),
  trigger: z.string().describe('Which trigger it was, or who asked.'),
  since: z.string().describe('When the alarm or alert began, the slot came, or the request was made.'),
  message: z.string().describe('The same in full.'),
});

const ENDINGS = ['Succeeded', 'Failed', 'Undone', 'Cancelled', 'DryRun'] as const;

export const runbookRuns = defineKind({
  kind: 'RunbookRun',
  plural: 'runbookruns',
  shortName: 'orun',
  namespaced: true,
  isRecord: true,
  cleansUp: true,
  workingReasons: ['Waiting', 'Running', 'Undoing'],
  parentOf: (name) => ({ kind: runbooks.kind, name: runbookOf(name) }),
  description:
    "One run of a Runbook, and its record. Only Outrigger creates one, with the Runbook's steps as they then were.",
  spec: z.object({
    cause: cause.describe('What started it.'),
    createdAt: z.string().describe('When Outrigger took that up.'),
    parameters: z.record(z.string(), z.string()).optional().describe('Their values, as text.'),
    ...procedureFields,
    // The API server has checked them in the Runbook, and its rules would cost too much twice.
    steps: procedureFields.steps.meta({
      description: "The Runbook's.",
      items: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    }),
  }),
  status: z.object({
    phase: z.enum(['Waiting', 'Running', 'Undoing', ...ENDINGS]).describe('Where it stands.'),
    failure: z.string().optional().describe('What went wrong, if anything.'),
    finishedAt: z.string().optional().describe('When its steps first came to an end.'),
    failedAt: z.string().optional().describe('When it last failed: at a step, at its undo, or by a revert.'),
    timeToContainment: z
      .string()
      .optional()
      .describe('From the start of the alarm or alert until the last step was done.'),
    isInForce: z.boolean().optional().describe('Whether it has made changes that "outrigger undo" would take back.'),
    steps: z.array(z.string()).optional().describe('With their targets pinned.'),
    idleSteps: z.array(z.string()).optional().describe('Why those that are left out had nothing to do.'),
    targets: z.array(z.string()).optional().describe('What its steps act on, once they have begun.'),
    warnings: z.array(z.string()).optional().describe('What may keep a step from having its effect.'),
    evidence: z
      .array(z.string())
      .optional()
      .describe('How things stood before the first step, and where the log tails are.'),
    timeline: z
      .array(z.object({ time: z.string().describe('When.'), message: z.string().describe('What.') }))
      .optional()
      .describe('All that happened.'),
    plan: planStatusSchema.optional().describe('Its plan.'),
  }),
  looseEndOf: ({ phase, isInForce }) =>
    hasEnded(phase) && isInForce
      ? 'Its changes are in force. Undo it, or delete it to keep all but its holds on syncs.'
      : undefined,
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Trigger', jsonPath: '.spec.cause.trigger', wide: true },
  ],
});

export type RunbookRun = ResourceOf<typeof runbookRuns>;
export type RunStatus = z.infer<typeof runbookRuns.status>;
export type RunCause = z.infer<typeof cause>;

export const isContainment = ({ type }: RunCause): boolean => type === 'Alarm' || type === 'Alert';

export const hasEnded = (phase: string | undefined): boolean => ENDINGS.some((ending) => ending === phase);

export const recoveredAtOf = ({ metadata }: RunbookRun): string | undefined =>
  metadata.annotations?.[RECOVERED_ANNOTATION];

export const isFiring = (run: RunbookRun): boolean => isContainment(run.spec.cause) && !recoveredAtOf(run);

/** Whether the course of its alarm or alert still matters to it. */
export const isOpen = ({ spec, status }: RunbookRun): boolean =>
  !hasEnded(status?.phase) || (isContainment(spec.cause) && spec.onRecovery === 'Undo' && status?.isInForce === true);

/** It could not bind its steps, and so took none. */
export const wasUnfit = ({ status }: RunbookRun): boolean => status?.phase === 'Failed' && !status.targets;
