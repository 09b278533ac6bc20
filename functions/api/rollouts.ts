import { fleetRollouts, type RolloutStatus } from '../fleet/definition.js';
import { command, requestOf } from './command.js';
import { ApiError, type Call, locate, recordAt } from './context.js';
import type { RequestOf, ResponseOf } from './definition.js';

/** The command names the revision that its author saw, so that it can never hit a later one. */
export async function steerRollout(
  action: 'abort' | 'retry',
  { reason, ...address }: RequestOf<'abort'>,
  call: Call,
): Promise<ResponseOf<'abort'>> {
  const place = locate({ ...address, kind: fleetRollouts.kind }, call);
  const { uid, seen } = (await recordAt(place)).state ?? {};
  const { phase, revision = '', lastGood, clusters = [] } = (seen?.status ?? {}) as RolloutStatus;
  if (action === 'abort' && phase !== 'Waiting' && phase !== 'Progressing')
    throw new ApiError(
      409,
      'NoRelease',
      `${address.name} has no revision under way: it is ${phase ?? 'not yet read'}.`,
    );
  if (action === 'retry' && phase !== 'Failed' && !clusters.some(({ state }) => state === 'Failed'))
    throw new ApiError(409, 'NothingToRetry', `The revision of ${address.name} has failed in no cluster.`);

  const request = { ...requestOf(call), uid, reason, release: revision };
  await command(
    { cluster: place.cluster, object: place.key },
    { action, why: reason, before: revision },
    { [action]: request },
    call,
  );
  const back = lastGood ? `The clusters go back to ${lastGood}.` : 'It halts. There is no good revision to go back to.';
  return {
    message: action === 'abort' ? back : `${revision} will be tried again, from the first wave.`,
    correlationId: call.correlationId,
  };
}
