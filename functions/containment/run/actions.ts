import { type Fetcher, requestFetch } from '../../../shared/gitops/fetch.js';
import { clientFor, type HoldArgs, holdSync } from '../../../shared/gitops/steps.js';
import { actionNamed, actionsOf, targetOf } from '../../../shared/sdk/core.js';
import { timestamp } from '../../../shared/time/clock.js';
import type { ContainmentClients } from '../clients.js';
import { notificationAbout } from '../steps/notify.js';
import { REGISTRY } from '../steps/registry.js';
import { restartAfter } from '../steps/rollback.js';
import type { ChangeState } from './changes.js';
import { causingAlertOf, isFiring } from './kind.js';
import type { Overwrite, RunInput } from './state.js';

const defineAction = actionsOf<RunInput, ContainmentClients>();

export const releaseSync = defineAction<ChangeState>({
  name: 'releaseSync',
  impact: 'compensating',
  reason: 'SyncReleased',
  diff: () => ({ before: { held: true }, after: { held: false } }),
  async apply({ args: { undo, reading: current }, description }, context) {
    const { resource, write } = context;
    if (current) await actionNamed([holdSync], undo.action)?.apply(undo, { ...context, current });
    const text = `${description} ${resource.spec.cause.trigger} still fires, and the sync may now put the run's changes back.`;
    if (isFiring(resource))
      await write.notify(
        notificationAbout(targetOf(resource), write.cluster.alias, text, causingAlertOf(resource.spec.cause)),
      );
  },
});

/** Takes one undo step outside the plan. A pause delays it, as it would delay the undo. */
export const releaseHold = defineAction<ChangeState>({
  name: 'releaseHold',
  impact: 'pausable',
  reason: 'HoldReleased',
  diff: ({ args: { undo } }) => ({ before: undo.expect, after: undo.args }),
  async apply({ args: { undo, reading: current } }, context) {
    const { state, work, now } = context;
    if (current) await actionNamed(REGISTRY.actions, undo.action)?.apply(undo, { ...context, current });
    await work.checkpoint({ ...state, release: { fetched: [], ...state?.release, at: now.getTime() } });
  },
});

export const fetchSource = defineAction<ChangeState & { fetcher: Fetcher }>({
  name: 'fetchSource',
  impact: 'pausable',
  reason: 'FetchRequested',
  async apply({ args: { undo, fetcher }, target }, { write, state, work, now }) {
    await requestFetch(fetcher, now.toISOString(), clientFor(undo.args as HoldArgs, write));
    const { fetched = [] } = state?.release ?? {};
    await work.checkpoint({ ...state, release: { fetched: [...fetched, target], at: now.getTime() } });
  },
});

/** The guardrails have admitted the step, so only a pause delays this. */
export const repeatStep = defineAction<Overwrite>({
  name: 'repeatStep',
  impact: 'pausable',
  reason: 'StepRepeated',
  diff: ({ args: { reading } }) => ({ before: reading.value }),
  async apply({ args: { step, reading: current } }, context) {
    const { state, plan, work, now } = context;
    const result = await actionNamed(REGISTRY.actions, step.action)?.apply(step, { ...context, current });
    const repeats = [...(state?.repeats ?? []), { step: step.description, at: timestamp(now) }];
    await work.checkpoint({ ...state, repeats });
    await restartAfter(step, plan?.proposal.steps ?? [], repeats.length, context);
    return result;
  },
});

export const recordEvidence = defineAction({
  name: 'recordEvidence',
  impact: 'routine',
  reason: 'EvidenceRecorded',
  async apply(_, { resource: { metadata }, observed, now, write, clients }) {
    const { summary = [], subjects = [] } = observed.evidence?.gathered ?? {};
    const where = { cluster: write.cluster.alias, namespace: metadata.namespace };
    await clients.archive.evidence.put(where, metadata.name, { recordedAt: timestamp(now), summary, subjects });
  },
});
