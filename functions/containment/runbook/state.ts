import * as z from 'zod';
import type { MinimumGuardrails, ReconcileInput } from '../../../shared/sdk/core.js';
import type { RunbookRun } from '../run/kind.js';
import type { Procedure } from '../steps/resolve.js';
import type { Preview } from './admission.js';
import { healthWatchSchema, type WatchedWorkload } from './health.js';
import type { Runbook } from './kind.js';
import type { Signals } from './triggers.js';

export const runbookStateSchema = z.object({
  /** The ids of the causes that a run has answered. Each is kept for as long as its cause lasts. */
  handled: z.array(z.string()),
  /** Scheduled slots up to this time, in epoch milliseconds, have been dealt with. */
  scheduledThrough: z.number(),
  /** The revision whose health is being watched, keyed by the workload's uid. */
  trials: z.record(z.string(), healthWatchSchema),
  /** For the workloads that a parameter may name. */
  scope: z
    .object({
      /**
       * The workloads that have a healthy revision, by their `id`. The value is the `fingerprint` with which each
       * runs that revision, a dash if it has changed since, or empty if it has never been seen to run it.
       */
      recorded: z.record(z.string(), z.string()),
      watchedSince: z.number(),
      syncWarnings: z.object({ lines: z.array(z.string()), at: z.number(), generation: z.number() }).optional(),
    })
    .optional(),
});

export type RunbookState = z.infer<typeof runbookStateSchema>;
export type ScopeState = NonNullable<RunbookState['scope']>;

/** A workload that a parameter may name. Its id and fingerprint are short, since there may be thousands. */
export interface ScopedWorkload {
  uid: string;
  id: string;
  title: string;
  /** Changes with the pod template, and with each write to one of its ConfigMaps. */
  fingerprint: string;
  hasReplicas: boolean;
  /** Read only for a workload that may not be running its healthy revision. */
  watched?: WatchedWorkload;
}

export interface ScopeObservation {
  workloads: ScopedWorkload[];
  /** How many more the scope has than a Runbook can watch. */
  surplus: number;
  syncWarnings: ScopeState['syncWarnings'];
}

export interface RunbookObservation extends Pick<Signals, 'alarms' | 'alerts'> {
  /** Newest first. */
  runs: RunbookRun[];
  /** The workloads that a step may have to roll back, and names outright. */
  watched: WatchedWorkload[];
  /** Those that it names through a parameter. */
  scoped?: ScopeObservation;
  procedure: Procedure;
  previews?: Map<string, Preview>;
  minimum?: MinimumGuardrails;
}

export type RunbookInput = ReconcileInput<Runbook, RunbookObservation, RunbookState>;
