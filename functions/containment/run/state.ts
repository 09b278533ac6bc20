import type { ReconcileInput } from '../../../shared/engine/reconciler.js';
import type { Evidence } from '../archive.js';
import type { Runbook } from '../runbook/kind.js';
import type { Procedure } from '../steps/pin.js';
import type { ChangeState } from './changes.js';
import type { RunbookRun } from './kind.js';

export interface RunObservation {
  runbook?: Runbook;
  isDryCluster?: boolean;
  /** Only until its steps begin. */
  procedure?: Procedure;
  /** Those that hold something or are still watched, once its plan has ended or it is deleted. */
  changes?: ChangeState[];
  /** The namespace's runs, if its undo is still to come or one of its changes has been reverted. */
  others?: RunbookRun[];
  evidence?: { url: string; stored?: Evidence; gathered?: Omit<Evidence, 'recordedAt'> };
}

export interface RunMemo {
  evidence?: { lines: string[]; at?: string };
  evidenceTries?: number;
  /** As they were last pinned. */
  steps?: string[];
  idleSteps?: string[];
  warnings?: string[];
  /** How it ended, if that was before any step. */
  ending?: { phase: 'Cancelled' | 'DryRun' | 'Failed' | 'Succeeded'; message: string; at: string };
  finishedAt?: string;
  revert?: { message: string; at: string };
  endedHolds?: string[];
}

export type RunInput = ReconcileInput<RunbookRun, RunObservation, RunMemo>;
