import { isAccessDenied } from '../aws/errors.js';
import { isRecord, sameJson } from '../collections.js';
import { messageOf } from '../errors.js';
import { isRefused, isUnreachable } from '../kube/errors.js';
import { FINALIZER } from '../names.js';
import { describePause, type Pause, pauseOn, requestsFor } from '../store/command-items.js';
import { asClause } from '../words.js';
import { checkpointOf, serializeCheckpoint } from './checkpoint.js';
import { conditionsFor, readyOf } from './conditions.js';
import { checkDependencies } from './dependencies.js';
import { type Finding, pending, stalled, type Why } from './findings.js';
import { holdsAfter } from './holds.js';
import { LeaseLostError } from './journal.js';
import type { Resource } from './kind.js';
import { isRace, noteAction, noteConverged, spendsBudget } from './measures.js';
import { reportOn } from './plans/report.js';
import { Sequencer } from './plans/sequencer.js';
import type { Decision, ReconcileInput, Reconciler, Step } from './reconciler.js';
import type { ReconcileContext } from './context.js';
import { timeLeftIn, workIn } from './work.js';

const SUSPENDED: Why = { reason: 'Suspended', message: 'The resource is suspended.' };

/** Brings one object as near to its spec as it can get now, and says so in its status. */
export class Convergence {
  /** The last decision, kept even if a step of it fails. */
  private decision?: Decision;
  private input?: ReconcileInput<Resource, unknown>;
  private dependencies?: Finding;
  /** The pause that blocks this resource's routine steps. */
  private pause?: Pause;
  private sequencer?: Sequencer;
  /** Set when the invocation's time has run out before its steps did. */
  private resumeAt?: Date;

  constructor(
    private readonly reconciler: Reconciler,
    /** The object after this reconcile's own writes to it. */
    public object: Resource,
    private readonly context: ReconcileContext,
  ) {}

  /** The times at which the resource should be reconciled again. */
  get wakeTimes(): Date[] {
    const pauseEnds = this.pause?.until ? new Date(this.pause.until) : undefined;
    return [this.decision?.wakeAt, this.sequencer?.wakeAt, this.resumeAt, pauseEnds].filter(
      (time) => time !== undefined,
    );
  }

  get isPaused(): boolean {
    return this.pause !== undefined || this.context.journal.state.plans?.run?.state.reason === 'Paused';
  }

  async run(): Promise<void> {
    try {
      await this.converge();
    } catch (error) {
      if (error instanceof LeaseLostError) await this.leaveCheckpoint().catch(this.logUnreported);
      throw error;
    }
  }

  private async converge(): Promise<void> {
    const { deletionTimestamp, finalizers, uid } = this.object.metadata;
    const { journal, commands, client } = this.context;
    client.requests = requestsFor(commands, uid, journal.state.requests);
    if (Object.keys(client.requests).length > 0) journal.state.requests = client.requests;
    if (deletionTimestamp && !finalizers?.includes(FINALIZER)) return this.advancePlan(this.object);

    // The CRD refuses nearly all of this. What is left is beyond CEL, or was stored under another release's CRD.
    const parsed = this.reconciler.kind.spec.safeParse(this.object.spec);
    if (!parsed.success) {
      await this.advancePlan(this.object); // With no proposal, any plan ends.
      if (deletionTimestamp) return this.setFinalizer(false);
      const problems = parsed.error.issues.map(({ path, message }) => `${['spec', ...path].join('.')}: ${message}`);
      return this.report(stalled('Ready', { reason: 'InvalidSpec', message: problems.join('; ') }));
    }

    const resource = { ...this.object, spec: parsed.data };
    const needsCleanUp = this.reconciler.needsCleanUp?.(resource) ?? false;
    try {
      if (!deletionTimestamp) await this.setFinalizer(needsCleanUp);
      if (!deletionTimestamp || needsCleanUp) await this.act(resource);
      await this.advancePlan(resource);
      if (!deletionTimestamp) await this.annotate();
    } catch (error) {
      // A conflict is retried, and is no failure. The status cannot be written while the cluster is unreachable.
      if (isRace(error) || isUnreachable(error)) throw error;
      if (!spendsBudget(error, this.context.cluster)) noteConverged(this.object, false, this.context);
      await this.report(failureOf(error)).catch(this.logUnreported);
      throw error;
    }
    if (deletionTimestamp && !this.pause && !this.resumeAt && !this.decision?.isFinalizerPending)
      return this.setFinalizer(false);
    await this.report();
    const stillNeedsCleanUp = this.reconciler.needsCleanUp?.({ ...resource, status: this.object.status }) ?? false;
    if (!deletionTimestamp || !stillNeedsCleanUp) await this.setFinalizer(stillNeedsCleanUp);
  }

  private async act(resource: Resource): Promise<void> {
    const { client, journal, kinds, telemetry, clock } = this.context;
    const deleting = resource.metadata.deletionTimestamp !== undefined;
    if (!deleting) this.dependencies = await checkDependencies(resource, kinds, client);

    client.subjectCreatedAt = resource.metadata.creationTimestamp;
    const { requests } = client;
    /** The memo with which each change was last begun. */
    const taken = new Map<string, unknown>();
    for (;;) {
      const { memo, plans } = journal.state;
      const observed = await telemetry.span('observe', () => this.reconciler.observe(resource, client, memo, plans));
      const input = (this.input = { resource, observed, memo, plans, deleting, requests, now: clock() });
      const decision = this.decide(input);
      journal.state.memo = decision.memo ?? memo;
      journal.state.alarmAt = decision.alarmAt?.getTime();

      const steps = this.allowedAmong(decision.steps ?? [], resource);
      if (steps.length === 0) return;
      for (const step of steps) {
        if (taken.size > 0 && timeLeftIn(this.context) <= 0) this.resumeAt = clock();
        if (this.resumeAt) return;
        const change = [step.action, step.target, step.to].join(' ');
        const isRepeat = taken.has(change);
        // Either something reverts the step, or the decision is wrong. Failing makes the engine back off instead of
        // looping.
        if (isRepeat && (!step.continues || sameJson(taken.get(change), journal.state.memo)))
          throw new Error(`The step "${step.action}" did not take effect: ${step.message}`);
        if (isRepeat && !deleting) await this.report();
        taken.set(change, journal.state.memo);
        const wasMade = await this.take(step, input);
        if (isRepeat || !wasMade) continue;
        if (!step.continues) noteAction(this.context);
        await this.context.announce(this.object, 'Normal', step);
      }
    }
  }

  private decide(input: ReconcileInput<Resource, unknown>): Decision {
    const { state } = this.context.journal;
    this.decision = this.reconciler.decide(input);
    state.holds = holdsAfter(state.holds, this.decision.holds, input.now);
    return this.decision;
  }

  private allowedAmong(steps: Step[], resource: Resource): Step[] {
    const { commands, clock } = this.context;
    const owed = steps.filter(({ isCompensating }) => isCompensating);
    if (steps.length === owed.length || this.blockage(resource)) return owed;
    this.pause = pauseOn(commands, steps.some(({ isDisruptive }) => isDisruptive) ? 'disruptive' : 'routine', clock());
    return this.pause ? owed : steps;
  }

  /** Says whether the change was made, and not withheld. */
  private async take(step: Step, input: ReconcileInput<Resource, unknown>): Promise<boolean> {
    const { client, journal, telemetry, clock } = this.context;
    const action = this.reconciler.actions[step.action];
    if (!action) throw new Error(`${this.reconciler.kind.kind} has no action "${step.action}".`);
    const entry = { action: step.action, target: step.target, why: step.message, before: step.before };
    const work = workIn(this.context, () => (this.resumeAt = clock()));
    const change = () => action(step, { ...input, memo: journal.state.memo }, client, work);
    const after = await telemetry.span(step.action, () => journal.audited(entry, change, client));
    const withheld = isRecord(after) && typeof after.withheld === 'string' && after.withheld;
    if (withheld) telemetry.info('The step was withheld', { action: step.action, reason: withheld });
    else telemetry.info(step.message, { action: step.action, reason: step.reason });
    return !withheld;
  }

  /** Why the resource may change nothing now. It is still observed, so that its status stays true. */
  private blockage({ spec }: Resource): Why | undefined {
    if (spec.suspend) return SUSPENDED;
    const { state = 'met', reason = '', message = '' } = this.dependencies ?? {};
    return state === 'met' ? undefined : { reason, message };
  }

  private async advancePlan(resource: Resource): Promise<void> {
    const { registry } = this.reconciler;
    const { journal, clock } = this.context;
    const { plan, undo, hold, finishedStages } = this.decision ?? {};
    if (!registry || !(plan?.steps.length || journal.state.plans)) return;
    this.sequencer = new Sequencer(resource, registry, this.context);
    await this.sequencer.advance({ proposal: plan, undo, finishedStages, blocked: this.blockage(resource) ?? hold });

    // Decide again, so that the status shows the plan's progress. This is safe because decisions are pure.
    const { memo, plans } = journal.state;
    if (this.input) this.decide({ ...this.input, memo, plans, now: clock() });
  }

  private async setFinalizer(wanted: boolean): Promise<void> {
    const { metadata } = this.object;
    const present = metadata.finalizers ?? [];
    if (present.includes(FINALIZER) === wanted) return;
    const finalizers = wanted ? [...present, FINALIZER] : present.filter((name) => name !== FINALIZER);
    this.object = await this.context.kube.patch(this.reconciler.kind, metadata, { metadata: { finalizers } });
  }

  private async annotate(): Promise<void> {
    const { metadata } = this.object;
    const { annotations = {} } = this.decision ?? {};
    if (Object.entries(annotations).every(([key, value]) => (metadata.annotations?.[key] ?? null) === value)) return;
    this.object = await this.context.kube.patch(this.reconciler.kind, metadata, { metadata: { annotations } });
  }

  /** The lease may have gone with the table, and then only the object can keep what this invocation has done. */
  private async leaveCheckpoint(): Promise<void> {
    const { kube, journal } = this.context;
    if ((journal.state.sequence ?? 0) <= (checkpointOf(this.object)?.sequence ?? 0)) return;
    const checkpoint = serializeCheckpoint(journal.state, this.reconciler);
    await kube.replaceStatus(this.reconciler.kind, this.object, { ...this.object.status, checkpoint });
  }

  private async report(failure?: Finding): Promise<void> {
    const { journal, announce, telemetry, clock } = this.context;
    const { decision, dependencies, pause } = this;
    const previous = this.object.status;
    const plan = reportOn(journal.state.plans);
    const findings = decision && [...(dependencies ? [dependencies] : []), ...decision.findings];
    const isOtherwiseReady = findings?.every(({ state }) => state === 'met');
    const note = pause ? `Changes are ${describePause(pause)}.` : plan.note;
    const conditions = conditionsFor(
      this.object,
      { findings, failure: failure ?? (isOtherwiseReady ? plan.failure : undefined), note },
      clock(),
    );

    const details = decision ? decision.status : previous;
    const status = {
      ...details,
      plan: plan.status,
      holds: journal.state.holds?.descriptions,
      observedGeneration: this.object.metadata.generation,
      conditions,
      checkpoint: previous?.checkpoint,
    };
    const isNews = !sameJson(status, previous);
    const isStalled = conditions.some(({ type }) => type === 'Stalled');
    // A retry that fails again has saved the state too, but has nothing to add to the checkpoint.
    if (isNews || (!failure && !this.hasCurrentCheckpoint)) await this.writeStatus(status);
    if (failure?.state !== 'pending') noteConverged(this.object, isNews && !isStalled, this.context);
    if (!isNews) return;

    const [before, now] = [readyOf(previous?.conditions), readyOf(conditions)];
    telemetry.info('Wrote the status', { ready: now?.status, reason: now?.reason });
    if (now?.status === 'False' && now.reason !== before?.reason) await announce(this.object, 'Warning', now);
  }

  private get hasCurrentCheckpoint(): boolean {
    const { sequence = 0 } = this.context.journal.state;
    return (checkpointOf(this.object)?.sequence ?? -1) >= sequence;
  }

  /** Saves the state first, so that the table is never behind the status. */
  private async writeStatus(status: object): Promise<void> {
    const { kube, journal } = this.context;
    await journal.save();
    const checkpoint = serializeCheckpoint(journal.state, this.reconciler);
    this.object = await kube.replaceStatus(this.reconciler.kind, this.object, { ...status, checkpoint });
  }

  private readonly logUnreported = (error: unknown): void => {
    this.context.telemetry.warn('Could not put the failure in the status', { error: messageOf(error) });
  };
}

function failureOf(error: unknown): Finding {
  const cause = asClause(messageOf(error));
  return isRefused(error) || isAccessDenied(error)
    ? pending('Ready', { reason: 'Forbidden', message: `${cause}. Outrigger retries until that is allowed.` })
    : pending('Ready', { reason: 'ReconcileFailed', message: `${cause}. Outrigger will retry.` });
}
