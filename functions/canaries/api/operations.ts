import { command, refuseIfRejected, refuseIfSuperseded, requestOf } from '../../../shared/api/command.js';
import { ApiError, type Call, type Operation, resourceAt } from '../../../shared/api/context.js';
import { type Approval, CommandStore } from '../../../shared/sdk/core.js';
import { after, timestamp } from '../../../shared/time/clock.js';
import { DAY } from '../../../shared/time/duration.js';
import { canaries, type CanaryStatus } from '../kind.js';
import type { routes } from './routes.js';

/** `abort` and `retry` take and return the same as `promote`. */
type ReleaseOperation = Operation<typeof routes.promote>;

const OPEN: unknown[] = ['Waiting', 'Progressing', 'Promoting'] satisfies CanaryStatus['phase'][];

/** The Canary as it was last observed. A command names that release, so that it never applies to a later one. */
async function releaseAt({ reason, release: seen, ...address }: Parameters<ReleaseOperation>[0], call: Call) {
  const { scope, state, status } = await resourceAt(canaries, address, call);
  const { uid, plans } = state;
  const { release = '', phase, canary } = status;
  refuseIfSuperseded(seen, release);
  return {
    status,
    run: plans?.run,
    scope,
    isOpen: OPEN.includes(phase) && canary !== undefined,
    request: { ...requestOf(call), uid, reason, release },
  };
}

function nothingOpen(name: string, { phase }: Partial<CanaryStatus>): ApiError {
  return new ApiError(
    409,
    'NoRelease',
    `The Canary ${name} has no release under way: it is ${phase ?? 'not yet read'}.`,
  );
}

export const promote: ReleaseOperation = async (input, call) => {
  const { status, run, scope, isOpen, request } = await releaseAt(input, call);
  if (!isOpen || !run) throw nothingOpen(input.name, status);
  const earlier = await new CommandStore(call.table).over(scope);
  refuseIfRejected(run.id, earlier, 'The release is being aborted. To release it again, use "outrigger retry".');
  const step = run.plan.steps.findIndex((each) => 'approval' in each);
  const verdict: Approval = {
    plan: run.id,
    step: step < 0 ? undefined : step,
    approved: true,
    by: call.caller,
    reason: input.reason,
    until: timestamp(after(call.clock(), DAY)),
  };
  const entry = { action: 'promote', plan: run.id, why: input.reason, after: status.canary };
  await command(scope, entry, { promote: request, verdict }, call, earlier);
  const message = `${status.canary} will be promoted with no more analysis, as soon as pauses and windows allow.`;
  return { message, correlationId: call.correlationId };
};

export const abort: ReleaseOperation = async (input, call) => {
  const { status, scope, isOpen, request } = await releaseAt(input, call);
  if (!isOpen) throw nothingOpen(input.name, status);
  await command(scope, { action: 'abort', why: input.reason, before: status.canary }, { abort: request }, call);
  return { message: `The traffic goes back to ${status.stable}.`, correlationId: call.correlationId };
};

export const retry: ReleaseOperation = async (input, call) => {
  const { status, scope, request } = await releaseAt(input, call);
  if (!status.conditions?.some(({ reason }) => reason === 'RolledBack' || reason === 'Reverted'))
    throw new ApiError(409, 'NothingToRetry', `What the Canary ${input.name} is to release has not been rolled back.`);
  await command(scope, { action: 'retry', why: input.reason, after: status.canary }, { retry: request }, call);
  return {
    message: `${status.canary} will be released again, from the first step.`,
    correlationId: call.correlationId,
  };
};
