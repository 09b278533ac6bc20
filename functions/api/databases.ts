import { postgresClusters, type PostgresClusterStatus } from '../postgres/definition.js';
import { command, requestOf } from './command.js';
import { ApiError, locate, type Operation, recordAt } from './context.js';

export const failover: Operation<'failover'> = async ({ reason, ...address }, call) => {
  const place = locate({ ...address, kind: postgresClusters.kind }, call);
  const { uid, seen } = (await recordAt(place)).state ?? {};
  const { writer: from, instances = [] } = (seen?.status ?? {}) as PostgresClusterStatus;
  if (!from || instances.length < 2)
    throw new ApiError(409, 'NoReader', `${address.name} has no reader to fail over to. Set its instances to 2 first.`);
  const scope = { cluster: place.cluster, object: place.key };
  await command(
    scope,
    { action: 'failover', why: reason, before: from },
    { failover: { ...requestOf(call), uid, reason, from } },
    call,
  );
  return {
    message: `Asked for a reader to take over from ${from}. That breaks every connection, and a guardrail may hold it.`,
    correlationId: call.correlationId,
  };
};
