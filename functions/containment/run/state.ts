import * as z from 'zod';
import type { ActionStep, Reading, ReconcileInput } from '../../../shared/sdk/core.js';
import type { Runbook } from '../runbook/kind.js';
import type { Procedure } from '../steps/resolve.js';
import type { ChangeState } from './changes.js';
import type { Evidence } from './evidence-format.js';
import type { RunbookRun } from './kind.js';

/** A finished step that a sync has overwritten, and its target as it is now. */
export interface Overwrite {
  step: ActionStep;
  reading: Reading;
}

export interface RunObservation {
  runbook?: Runbook;
  isDryCluster?: boolean;
  /** The resolved steps. Set only until the plan begins. */
  procedure?: Procedure;
  /** The changes that hold something or are still watched. Set once the plan has ended or the run is being deleted. */
  changes?: ChangeState[];
  /** Set only while the plan runs. */
  overwrites?: Overwrite[];
  /** The namespace's runs. Set only if the undo is still to come or a change has been reverted. */
  others?: RunbookRun[];
  evidence?: { url: string; stored?: Evidence; gathered?: Omit<Evidence, 'recordedAt'> };
}

export const runStateSchema = z.object({
  evidence: z.object({ lines: z.array(z.string()), at: z.string().optional() }).optional(),
  evidenceTries: z.number().optional(),
  /** The descriptions of the steps, as they were last resolved. */
  steps: z.array(z.string()).optional(),
  idleSteps: z.array(z.string()).optional(),
  warnings: z.array(z.string()).optional(),
  /** How the run ended, if it ended before its first step. */
  ending: z
    .object({ phase: z.enum(['Cancelled', 'DryRun', 'Failed', 'Succeeded']), message: z.string(), at: z.string() })
    .optional(),
  finishedAt: z.string().optional(),
  /** The first time that someone reverted one of the run's changes. */
  revert: z.object({ message: z.string(), at: z.string() }).optional(),
  /** The holds that someone else has ended, such as a cordon that was lifted. */
  endedHolds: z.array(z.string()).optional(),
  /** The steps that were taken again, because a sync had overwritten them. */
  repeats: z.array(z.object({ step: z.string(), at: z.string() })).optional(),
  /** While the run is being resolved: the sources that it has asked to fetch, and when it last did anything. */
  release: z.object({ fetched: z.array(z.string()), at: z.number() }).optional(),
  /** Who resolved the run, and when its holds were released. */
  resolved: z.object({ message: z.string(), at: z.string() }).optional(),
});

export type RunState = z.infer<typeof runStateSchema>;

export type RunInput = ReconcileInput<RunbookRun, RunObservation, RunState>;
