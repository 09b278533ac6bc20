import type { Bucket } from '../../aws/bucket.js';
import { mapConcurrently } from '../../collections.js';
import { digestOf } from '../../digest.js';
import type { ActionStep, VerifyStep } from '../actions/action.js';
import { kilobytesOf } from './plan.js';
import type { PlanMemory, Run } from './run.js';

// An undo step holds the value from before its change. Once a plan's record is large, those values go to the bucket.
// In memory a step always has its values. The table and the checkpoint get only the key.

/** Where a capability keeps the values that do not fit in the table. */
export type LargeValues = Pick<Bucket, 'get' | 'put'>;

type UndoStep = ActionStep | VerifyStep;

const LARGE_RUN_KB = 64;
const LARGE_STEP_KB = 0.5;

const isInBucket = (step: UndoStep): step is ActionStep & { valuesAt: string } => 'valuesAt' in step;

/** The run as the table and the checkpoint store it. */
export function storedFormOf(run: Run): Run {
  if (!run.undo.some(isInBucket)) return run;
  const undo = run.undo.map((step) => (isInBucket(step) ? { ...step, args: undefined, expect: undefined } : step));
  return { ...run, undo };
}

export function withStoredRuns<State extends { plans?: PlanMemory }>(state: State): State {
  const { plans } = state;
  if (!plans) return state;
  const last = plans.last?.run ? { ...plans.last, run: storedFormOf(plans.last.run) } : plans.last;
  return { ...state, plans: { ...plans, run: plans.run && storedFormOf(plans.run), last } };
}

/** Returns the steps that are to be added to the run's undo, each with the key of its values if those were moved. */
export async function withValuesInBucket(steps: UndoStep[], run: Run, bucket?: LargeValues): Promise<UndoStep[]> {
  if (!bucket || kilobytesOf([storedFormOf(run), steps]) < LARGE_RUN_KB) return steps;
  return mapConcurrently(steps, 8, async (step) => {
    const values = 'action' in step && { args: step.args, expect: step.expect };
    if (!values || kilobytesOf(values) < LARGE_STEP_KB) return step;
    const valuesAt = `${run.id}/${digestOf(values)}.json`;
    await bucket.put(valuesAt, JSON.stringify(values));
    return { ...step, valuesAt };
  });
}

/** Puts the values from the bucket back into the steps that were read from the table or a checkpoint. */
export async function loadLargeValues(plans: PlanMemory | undefined, bucket?: LargeValues): Promise<void> {
  const steps = [plans?.run, plans?.last?.run].flatMap((run) => run?.undo.filter(isInBucket) ?? []);
  await mapConcurrently(steps, 8, async (step) => {
    const text = await bucket?.get(step.valuesAt);
    if (!text)
      throw new Error(`The bucket has lost ${step.valuesAt}, which "${step.description}" needs. Restore that object`);
    Object.assign(step, JSON.parse(text));
  });
}
