import type { ActionStep, PlanAction } from '../../../shared/engine/plans/plan.js';
import type { Functions } from '../functions.js';
import type { StepOf } from './fields.js';
import { countFrom, nameFrom, type Pinned, type Pinning, Unfit } from './pinning.js';

/** Null is no limit. */
type Concurrency = { reservedConcurrency: number | null };

export async function pinThrottle(
  { functionName, concurrency = 0 }: StepOf<'throttle'>,
  pinning: Pinning,
): Promise<Pinned> {
  const name = nameFrom(functionName, pinning, /^[\w-]{1,64}$/);
  const objection = await pinning.ports.functions.objectionTo(name, pinning);
  if (objection) throw new Unfit(objection.reason, objection.message);

  const reservedConcurrency = countFrom(concurrency, pinning);
  const step: ActionStep<Concurrency> = {
    action: 'setConcurrency',
    target: { kind: 'LambdaFunction', name, uid: '' },
    args: { reservedConcurrency },
    description: `Throttle the Lambda function ${name} to ${reservedConcurrency}`,
  };
  return { steps: [step] };
}

export const setConcurrency = (functions: Functions): PlanAction<Concurrency> => ({
  isLasting: true,
  async read({ target }) {
    const reservedConcurrency = await functions.concurrencyOf(target.name);
    return reservedConcurrency === undefined ? undefined : { value: { reservedConcurrency } };
  },
  reached: ({ args }, { value }) => (value as Concurrency).reservedConcurrency === args.reservedConcurrency,
  async apply({ target, args }) {
    await functions.setConcurrency(target.name, args.reservedConcurrency);
    return args;
  },
  undo: (step, args) => [
    { ...step, args, description: `Give the Lambda function ${step.target.name} its concurrency back` },
  ],
});
