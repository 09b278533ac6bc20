import type { CommonStatus } from '../../shared/engine/kind.js';
import { describePause, pauseOn, requestsFor } from '../../shared/store/command-items.js';
import { CommandStore } from '../../shared/store/commands.js';
import {
  checkParameters,
  hasEnded,
  type Parameter,
  runbookRuns,
  runbooks,
  runNameOf,
  type RunStatus,
  START_WITHIN,
} from '../containment/definition.js';
import { command, requestOf } from './command.js';
import { ApiError, locate, type Operation, recordAt } from './context.js';

export const run: Operation<'run'> = async ({ parameters = {}, dryRun, reason, ...address }, call) => {
  const place = locate({ ...address, kind: runbooks.kind }, call);
  const { uid, seen, requests } = (await recordAt(place)).state ?? {};
  const status: (CommonStatus & { parameters?: Parameter[]; lastRequest?: string }) | undefined = seen?.status;
  const conditions = status?.conditions ?? [];
  const checked = checkParameters(status?.parameters ?? [], parameters);
  if (conditions.some(({ reason }) => reason === 'InvalidSpec'))
    throw new ApiError(400, 'InvalidSpec', `The Runbook is not valid. ${conditions[0]?.message}`);
  if ('problem' in checked) throw new ApiError(400, 'InvalidParameter', checked.problem);
  if (conditions.some(({ type }) => type === 'Suspended'))
    throw new ApiError(400, 'Suspended', 'The Runbook is suspended. Remove spec.suspend first.');

  const scope = { cluster: place.cluster, object: place.key };
  const commands = await new CommandStore(call.table).over(scope);
  const earlier = requestsFor(commands, uid, requests).run;
  if (earlier && earlier.id !== status?.lastRequest && call.clock().getTime() - Date.parse(earlier.at) < START_WITHIN) {
    const message = `A request of ${earlier.at}, by ${earlier.by}, still waits to be taken up. "outrigger describe" shows what holds the Runbook.`;
    throw new ApiError(409, 'RequestPending', message);
  }

  const request = { ...requestOf(call), uid, reason, parameters, dryRun };
  const name = runNameOf(address.name, request.id);
  await command(
    scope,
    { action: 'run', why: reason, after: { run: name, parameters, dryRun } },
    { run: request },
    call,
  );
  const pause = pauseOn(commands, dryRun ? 'routine' : 'disruptive', call.clock());
  const message = `The run is ${name}.${pause ? ` It waits while it is ${describePause(pause)}.` : ''}`;
  return { message, correlationId: call.correlationId, run: name };
};

export const undo: Operation<'undo'> = async ({ reason, ...address }, call) => {
  const place = locate({ ...address, kind: runbookRuns.kind }, call);
  const { uid, seen } = (await recordAt(place)).state ?? {};
  const { phase, isInForce } = (seen?.status ?? {}) as Partial<RunStatus>;
  if (hasEnded(phase) && !isInForce)
    throw new ApiError(
      409,
      'NothingToUndo',
      `The run ${address.name} has ended as ${phase}, and has nothing left to undo.`,
    );
  const scope = { cluster: place.cluster, object: place.key };
  await command(scope, { action: 'undo', why: reason }, { undo: { ...requestOf(call), uid, reason } }, call);
  return { message: `The run ${address.name} will be undone.`, correlationId: call.correlationId };
};
