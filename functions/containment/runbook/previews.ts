import { mapConcurrently } from '../../../shared/collections.js';
import { asClause } from '../../../shared/words.js';
import { failedToResolve, type RunbookRun } from '../run/kind.js';
import { type StepContext, StepError } from '../steps/context.js';
import { resolveSteps } from '../steps/resolve.js';
import { namespaceInScope } from '../steps/scope.js';
import { targetFieldsOf } from '../steps/targets.js';
import { isSameIncident, keyOfValues, type Preview } from './admission.js';
import type { Runbook } from './kind.js';
import { checkParameters } from './parameters.js';
import type { Cause } from './triggers.js';

/** Any other problem with a target is left to the run, which then fails and pages. */
async function whyOutOfScope({ spec }: Runbook, context: StepContext): Promise<string | undefined> {
  try {
    for (const field of targetFieldsOf(spec.steps)) await namespaceInScope(field, context);
  } catch (error) {
    if (!(error instanceof StepError)) throw error;
    if (error.reason === 'OutOfScope') return asClause(error.message);
  }
  return undefined;
}

/** Reads what a run would find, for each set of values that the firing alarms and alerts give. */
export async function previewsOf(
  firing: Cause[],
  runbook: Runbook,
  runs: RunbookRun[],
  context: StepContext,
): Promise<Map<string, Preview>> {
  const { parameters = [], steps } = runbook.spec;
  const checked = firing
    .filter(({ given }) => Object.keys(given).length > 0)
    .map(({ given }) => checkParameters(parameters, given));
  const distinct = new Map(
    checked.flatMap((each) => ('values' in each ? [[keyOfValues(each.values), each.values]] : [])),
  );
  const previews = await mapConcurrently([...distinct], 8, async ([key, values]): Promise<[string, Preview]> => {
    const withValues = { ...context, values };
    const outOfScope = await whyOutOfScope(runbook, withValues);
    const last = runs.find((run) => isSameIncident(run, values, runbook));
    const isWanted = !outOfScope && last && (failedToResolve(last) || last.status?.idleSteps?.length);
    return [key, { outOfScope, procedure: isWanted ? await resolveSteps(steps, withValues) : undefined }];
  });
  return new Map(previews);
}
