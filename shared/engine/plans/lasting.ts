import { keyOf } from '../../kube/objects.js';
import type { Reader } from '../clients.js';
import type { ActionStep, PlanStep, Reading, Repertoire } from './plan.js';

export const culpritOf = ({ changedBy }: Reading): string =>
  changedBy ? `the field manager "${changedBy}"` : 'something else';

/** The steps whose change is meant to stay. Of several that set the same thing, it keeps the first that it is given. */
export function lastingAmong(steps: PlanStep[], { actions }: Repertoire): ActionStep[] {
  const subjectOf = ({ action, target, args }: ActionStep) =>
    [action, keyOf(target), ...Object.keys(args ?? {}).sort()].join();
  const lasting = steps.filter((step): step is ActionStep => 'action' in step && !!actions[step.action]?.isLasting);
  return lasting
    .filter((step, index) => lasting.findIndex((each) => subjectOf(each) === subjectOf(step)) === index)
    .filter(({ isTransient }) => !isTransient);
}

/** Says which change of a finished plan is not in place, if any. A target that is gone needs none. */
export async function missingChangeAmong(
  steps: PlanStep[],
  repertoire: Repertoire,
  read: Reader,
): Promise<string | undefined> {
  for (const step of lastingAmong(steps.toReversed(), repertoire)) {
    const action = repertoire.actions[step.action];
    const unreached = async () => {
      const reading = await action?.read(step, read);
      return reading && !action?.reached(step, reading) ? reading : undefined;
    };
    const reading = (await unreached()) && (await unreached()); // a failure is final, so it is confirmed
    if (reading) return `"${step.description}" is not in place. Its target was last changed by ${culpritOf(reading)}.`;
  }
  return undefined;
}
