import { runbookOf, type RunbookRun, runbookRuns } from '../../functions/containment/definition.js';
import { collect } from '../../shared/collections.js';
import { readyOf } from '../../shared/engine/conditions.js';
import { UserError } from '../../shared/errors.js';
import type { Scratch } from './scratch.js';

const FAILURES = ['Failed', 'Cancelled'];

/** Waits for the Runbook's run to reach a phase, and gives the run's name. */
export async function untilRun(scratch: Scratch, runbook: string, phase: 'Succeeded' | 'Undone'): Promise<string> {
  let run: RunbookRun | undefined;
  await scratch.until(`the run of ${runbook}`, async () => {
    const all = await collect(scratch.kube.list(runbookRuns, { namespace: scratch.namespace }));
    run = all.find(({ metadata }) => runbookOf(metadata.name) === runbook);
    const message = readyOf(run?.status?.conditions)?.message;
    if (FAILURES.includes(run?.status?.phase ?? ''))
      throw new UserError(`The run is ${run?.status?.phase}. ${message}`);
    return run?.status?.phase === phase || message;
  });
  return run?.metadata.name ?? '';
}
