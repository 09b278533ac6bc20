import * as z from 'zod';
import type { ObserveContext } from '../../../shared/sdk/core.js';
import { DAY, MINUTE, SECOND } from '../../../shared/time/duration.js';
import type { RightsizingClients } from '../clients.js';
import { type Rightsizer, workloadAdviceSchema } from '../kind.js';
import { workloadReconciler } from '../workload/reconciler.js';

// In an observed cluster, a selector cannot create a Rightsizer for each workload. It works out their advice itself, a
// few workloads at a time, and keeps only the results because all their histories would not fit in one table item.

const PER_RECONCILE = 5;
const TIME_FOR_ESTIMATES = 10 * SECOND;
const VALID_FOR = { advice: DAY, problem: 15 * MINUTE };

const estimateSchema = z.object({
  advice: workloadAdviceSchema,
  /** Why there is no advice, or why the workload's own Rightsizer would not be Ready. */
  problem: z.string().optional(),
  /** The generations of the selector and of the workload. */
  version: z.string(),
  /** In epoch milliseconds. */
  validUntil: z.number(),
});

export const selectionStateSchema = z.object({ estimates: z.array(estimateSchema).optional() });

export type Estimate = z.infer<typeof estimateSchema>;
export type SelectionState = z.infer<typeof selectionStateSchema>;

export interface Estimates {
  known: Estimate[];
  /** How many workloads are left for the next reconciles. */
  waiting: number;
}

type Context = ObserveContext<SelectionState, RightsizingClients>;

/** The Rightsizer that the selector would create. */
export interface Candidate {
  member: Rightsizer;
  target: string;
  version: string;
}

async function estimateOf({ member, target, version }: Candidate, { read, clients, now }: Context): Promise<Estimate> {
  const observed = await workloadReconciler.observe(member, { read, clients, now });
  const { conditions, status } = workloadReconciler.decide({ resource: member, observed, now });
  const unmet = conditions.find(({ state }) => state !== 'met');
  const problem =
    unmet?.reason === 'FetchingUsage'
      ? 'Its usage takes too long to fetch at once. Give it a Rightsizer of its own.'
      : unmet?.message.slice(0, 200);
  const advice = workloadAdviceSchema.parse({ ...(unmet?.type !== 'Advised' && status), target });
  return { advice, problem, version, validUntil: now.getTime() + VALID_FOR[problem ? 'problem' : 'advice'] };
}

export async function updateEstimates(candidates: Candidate[], context: Context): Promise<Estimates> {
  const { state, clients } = context;
  const started = clients.clock().getTime();
  const estimates = new Map(state?.estimates?.map((each) => [each.advice.target, each]));
  const dueAt = ({ target, version }: Candidate) =>
    estimates.get(target)?.version === version ? (estimates.get(target)?.validUntil ?? 0) : 0;
  const due = candidates.filter((each) => dueAt(each) <= started).sort((a, b) => dueAt(a) - dueAt(b));
  for (const candidate of due.slice(0, PER_RECONCILE)) {
    if (clients.clock().getTime() - started > TIME_FOR_ESTIMATES) break;
    estimates.set(candidate.target, await estimateOf(candidate, context));
  }
  return {
    known: candidates.flatMap(({ target }) => estimates.get(target) ?? []),
    waiting: due.filter((each) => dueAt(each) <= started).length,
  };
}
