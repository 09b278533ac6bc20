import type { Origin } from '../../../shared/backups/layout.js';
import type { Snapshot } from '../../../shared/backups/manifest.js';
import type { Situation, Why } from '../../../shared/engine/reconciler.js';
import type { CopyState } from '../snapshots/driver.js';
import type { Restore } from './kind.js';
import type { Counts, Outcome } from './report.js';

export interface Begun {
  /** All that it makes is named after this, so that doing it again makes nothing twice. */
  id: string;
  backup: Origin & { id: string; startedAt: string };
  /** From the backup's namespaces to those that it restores into. */
  targets: Record<string, string>;
  databases: { snapshot: Snapshot; name: string }[];
  /** Whether a drill lets its copy run. */
  runsPods?: boolean;
  problems: string[];
  warnings: string[];
}

export interface RestoreMemo {
  begun?: Begun;
  /** When the work began, which for an update is when the guardrails let it. */
  startedAt?: number;
  /** How many of the archive's chunks have been found sound. */
  verified?: { chunks: number; isWhole: boolean };
  progress?: { file: string; counts: Counts; doneAt?: number; wait?: { until: number; why: string } };
  /** By the copy's name. */
  databases?: Record<string, { askedAt: number; failure?: string }>;
  /** Why it cannot go on. */
  failure?: Why;
  outcome?: Outcome;
}

export interface RestoreSeen {
  refusal?: Why;
  /** By the copy's name. */
  databases: Record<string, CopyState>;
  /** What a drill still waits for. */
  unready: string[];
}

export type RestoreSituation = Situation<Restore, RestoreSeen, RestoreMemo>;
