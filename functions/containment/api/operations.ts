import { audited } from '../../../shared/api/audited.js';
import { command, requestOf } from '../../../shared/api/command.js';
import { ApiError, locate, type Operation, resourceAt } from '../../../shared/api/context.js';
import { keyOf } from '../../../shared/kube/objects.js';
import { CommandStore, describePause, pauseOn, requestsFor } from '../../../shared/sdk/core.js';
import { archiveIn } from '../archive.js';
import { hasEnded, objectionToResolving, runbookOf, runbookRuns, runNameOf, START_WITHIN } from '../run/kind.js';
import { runbooks } from '../runbook/kind.js';
import { checkParameters, type Parameter } from '../runbook/parameters.js';
import type { routes } from './routes.js';

export const run: Operation<typeof routes.run> = async ({ parameters = {}, dryRun, reason, ...address }, call) => {
  const { scope, state, status } = await resourceAt(runbooks, address, call);
  const { uid, requests } = state;
  const conditions = status.conditions ?? [];
  const checked = checkParameters((status.parameters ?? []) as Parameter[], parameters);
  if (conditions.some(({ reason }) => reason === 'InvalidSpec'))
    throw new ApiError(400, 'InvalidSpec', `The Runbook is not valid. ${conditions[0]?.message}`);
  if ('problem' in checked) throw new ApiError(400, 'InvalidParameter', checked.problem);
  if (conditions.some(({ type }) => type === 'Suspended'))
    throw new ApiError(400, 'Suspended', 'The Runbook is suspended. Remove spec.suspend first.');

  const commands = await new CommandStore(call.table).over(scope);
  const earlier = requestsFor(commands, uid, requests).run;
  if (earlier && earlier.id !== status.lastRequest && call.clock().getTime() - Date.parse(earlier.at) < START_WITHIN) {
    const message = `A request of ${earlier.at}, by ${earlier.by}, has not been started yet. "outrigger describe" shows what holds the Runbook.`;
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

export const undo: Operation<typeof routes.undo> = async ({ reason, ...address }, call) => {
  const { scope, state, status } = await resourceAt(runbookRuns, address, call);
  const { phase, isInForce } = status;
  if (hasEnded(phase) && !isInForce)
    throw new ApiError(
      409,
      'NothingToUndo',
      `The run ${address.name} has ended as ${phase}, and has nothing left to undo.`,
    );
  if (requestsFor(await new CommandStore(call.table).over(scope), state.uid, state.requests).resolve)
    throw new ApiError(409, 'NothingToUndo', `The run ${address.name} is being resolved, and keeps its changes.`);
  await command(scope, { action: 'undo', why: reason }, { undo: { ...requestOf(call), uid: state.uid, reason } }, call);
  return { message: `The run ${address.name} will be undone.`, correlationId: call.correlationId };
};

export const resolve: Operation<typeof routes.resolve> = async ({ reason, ...address }, call) => {
  const { scope, state, status } = await resourceAt(runbookRuns, address, call);
  const { namespace, name } = address;
  const objection = objectionToResolving(status);
  if (objection) throw new ApiError(409, 'NothingToResolve', `The run ${name} ${objection}.`);

  const request = { ...requestOf(call), uid: state.uid, reason };
  await command(scope, { action: 'resolve', why: reason, before: status.holds }, { resolve: request }, call);
  const parent = keyOf({ kind: runbooks.kind, namespace, name: runbookOf(name) });
  const pause = pauseOn(await new CommandStore(call.table).over({ ...scope, parent }), 'disruptive', call.clock());
  const delay = pause && status.holds ? ` Its holds stay while it is ${describePause(pause)}.` : '';
  return { message: `The run ${name} will be resolved.${delay}`, correlationId: call.correlationId };
};

/** The evidence outlasts its run, so this needs no record of the run. */
export const evidence: Operation<typeof routes.evidence> = async ({ reason, ...address }, call) => {
  const { cluster, key } = locate({ ...address, kind: runbookRuns.kind }, call);
  const { bucket } = call;
  const archive = archiveIn({
    name: bucket.name,
    get: async (name) => (await bucket.get(name))?.toString(),
    put: (name, body) => bucket.put(name, body),
  });
  const found = await archive.evidence.get({ cluster, namespace: address.namespace }, address.name);
  if (!found) {
    const message = `There is no evidence of ${key} in ${cluster}. A run saves it before its first step, if a step has a target in the cluster.`;
    throw new ApiError(404, 'NoEvidence', message);
  }
  return audited({ cluster, object: key }, { action: 'readEvidence', why: reason }, call, () => Promise.resolve(found));
};
