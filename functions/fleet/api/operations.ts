import { command, refuseIfSuperseded, requestOf } from '../../../shared/api/command.js';
import { type Address, ApiError, type Call, resourceAt } from '../../../shared/api/context.js';
import { fleetRollouts } from '../rollout/kind.js';

type Input = Address & { reason?: string; release?: string };

/** Reads the rollout as last observed. A command names that revision, so that it never applies to a later one. */
async function rolloutAt({ reason, release, ...address }: Input, call: Call) {
  const { scope, state, status } = await resourceAt(fleetRollouts, address, call);
  refuseIfSuperseded(release, status.revision ?? '');
  return { scope, status, request: { ...requestOf(call), uid: state.uid, reason, release: status.revision ?? '' } };
}

export async function abort(input: Input, call: Call) {
  const { scope, status, request } = await rolloutAt(input, call);
  const { phase, lastGood } = status;
  if (phase !== 'Waiting' && phase !== 'Progressing')
    throw new ApiError(409, 'NoRelease', `${input.name} has no revision under way: it is ${phase ?? 'not yet read'}.`);

  await command(scope, { action: 'abort', why: input.reason, before: request.release }, { abort: request }, call);
  return {
    message: lastGood
      ? `The clusters go back to ${lastGood}.`
      : 'The rollout halts. There is no good revision to go back to.',
    correlationId: call.correlationId,
  };
}

export async function retry(input: Input, call: Call) {
  const { scope, status, request } = await rolloutAt(input, call);
  if (status.phase !== 'Failed' && !status.clusters?.some(({ state }) => state === 'Failed'))
    throw new ApiError(409, 'NothingToRetry', `The revision of ${input.name} has failed in no cluster.`);

  await command(scope, { action: 'retry', why: input.reason, before: request.release }, { retry: request }, call);
  return { message: `${request.release} will be tried again, from the first wave.`, correlationId: call.correlationId };
}
