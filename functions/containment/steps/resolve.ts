import { unique } from '../../../shared/collections.js';
import { Chains, type SyncRef } from '../../../shared/gitops/chain.js';
import { holdSteps, holdSticksCheck } from '../../../shared/gitops/steps.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { referencesIn } from '../../../shared/references.js';
import { type CheckRef, limitExceededBy, type PlanStep, type Why } from '../../../shared/sdk/core.js';
import { type ResolvedStep, type StepContext, StepError } from './context.js';
import { checkMayDrain, resolveDrain } from './drain.js';
import type { RunbookStep } from './fields.js';
import { isolationLimitationsIn, resolveIsolate } from './isolate.js';
import { checkJob, resolveJob } from './job.js';
import { resolveNotify, withIdleSteps } from './notify.js';
import { resolveRestart } from './restart.js';
import { resolveRollback } from './rollback.js';
import { checkTargetField, namespaceInScope } from './scope.js';
import { resolveScale, resolveSuspendCronJob } from './set-fields.js';
import { referencesOf, targetFieldOf } from './targets.js';
import { resolveThrottle } from './throttle.js';
import { resolveVerify } from './verify.js';

/** The time to wait before checking a sync hold. A controller that reverts the hold will have done so by then. */
const HOLD_SETTLES_IN = '10s';
/** How long a sync that was under way may take to end, before the run fails because it may overwrite a change. */
const SYNC_ENDS_WITHIN = '5m';

/** All the steps of a Runbook, resolved to plan steps. */
export interface Procedure {
  steps: PlanStep[];
  subjects: KubeObject[];
  warnings: string[];
  /** The steps that have nothing to do, and why. */
  idle: string[];
  /** If there are any problems, no step is taken. */
  problems: Why[];
  /** If there are any limitations, the steps are still taken but the run fails. */
  limitations: Why[];
}

/** `stepId` is unique to this step of this run, and names the objects that the step creates. */
async function resolveStep(given: RunbookStep, context: StepContext, stepId: string): Promise<ResolvedStep> {
  if (given.drain) checkMayDrain(context);
  if (given.job) checkJob(given.job);
  const field = targetFieldOf(given);
  if (field) checkTargetField(field, context);
  // Outside a run, a required parameter has no value. A count can be replaced by 1 to try the step, but a name cannot.
  const hasNoValue = (name: string) => !Object.hasOwn(context.values, name);
  const count = (field: number | string = 0) => (referencesIn(String(field)).some(hasNoValue) ? 1 : field);
  const { scale, throttle } = given;
  const step: RunbookStep = {
    ...given,
    scale: scale && { ...scale, replicas: count(scale.replicas) },
    throttle: throttle && { ...throttle, concurrency: count(throttle.concurrency) },
  };
  if (referencesOf(step).some(hasNoValue))
    return { steps: [], limitations: step.isolate && (await isolationLimitationsIn(context)) };

  const namespace = field ? await namespaceInScope(field, context) : context.namespace;
  return resolveWithValues(step, { ...context, namespace }, stepId);
}

async function resolveWithValues(step: RunbookStep, context: StepContext, stepId: string): Promise<ResolvedStep> {
  const { rollback, revertConfig, wait } = step;
  if (rollback)
    return resolveRollback(
      rollback.targetRef,
      { template: true, config: rollback.withConfig ?? true },
      context,
      stepId,
    );
  if (revertConfig) return resolveRollback(revertConfig.targetRef, { template: false, config: true }, context, stepId);
  if (step.scale) return resolveScale(step.scale, context);
  if (step.restart) return resolveRestart(step.restart, context, stepId);
  if (step.isolate) return resolveIsolate(step.isolate, context, stepId);
  if (step.suspendCronJob) return resolveSuspendCronJob(step.suspendCronJob, context);
  if (step.throttle) return resolveThrottle(step.throttle, context);
  if (step.drain) return resolveDrain(step.drain, context);
  if (step.job) return resolveJob(step.job, context, stepId);
  if (step.verify) return resolveVerify(step.verify, context);
  if (step.notify) return resolveNotify(step.notify, context, stepId);
  return { steps: [wait ? { wait } : { approval: true }] };
}

/**
 * Verifies the steps' effects as late as possible, so that a failure skips no other step, but before any notification.
 */
function withVerification(all: ResolvedStep[]): ResolvedStep[] {
  const result: ResolvedStep[] = [];
  let checks: CheckRef[] = [];
  const addVerification = () => {
    if (checks.length > 0) result.push({ steps: [{ verify: checks, within: '1s' }] });
    checks = [];
  };
  for (const resolved of all) {
    if (resolved.steps.some((step) => 'action' in step && step.action === 'notify')) addVerification();
    result.push(resolved);
    if (resolved.verification) checks.push(resolved.verification);
  }
  addVerification();
  return result;
}

/**
 * Pauses the GitOps sync before each change that it would revert, and checks at the end that the syncs stayed paused.
 */
async function withHolds(
  all: ResolvedStep[],
  { namespace, run, read }: StepContext,
): Promise<Pick<Procedure, 'steps' | 'warnings'>> {
  const chains = new Chains(namespace, read);
  const held = new Map<string, SyncRef>();
  const steps: PlanStep[] = [];
  const warnings: string[] = [];
  for (const resolved of all) {
    const found = await Promise.all((resolved.changes ?? []).map((each) => chains.over(each)));
    warnings.push(...found.flatMap(({ warning }) => warning ?? []));
    for (const sync of resolved.steps.length > 0 ? found.flatMap(({ syncs }) => syncs) : []) {
      if (held.has(sync.target.uid)) continue;
      held.set(sync.target.uid, sync);
      steps.push(...holdSteps(sync, `${sync.cluster ? `${read.cluster.alias}/` : ''}${namespace}/${run.name}`));
    }
    steps.push(...resolved.steps);
  }
  if (held.size > 0)
    steps.push(
      { wait: HOLD_SETTLES_IN },
      { verify: [...held.values()].map(holdSticksCheck), within: SYNC_ENDS_WITHIN },
    );
  return { steps, warnings };
}

/** Resolves a Runbook's steps to plan steps, each bound to the objects that exist now. This only reads. */
export async function resolveSteps(steps: RunbookStep[], context: StepContext): Promise<Procedure> {
  const outcomes = await Promise.all(
    steps.map((step, index) =>
      resolveStep(step, context, `${context.run.name}-${index + 1}`).catch((error: unknown): Why => {
        if (!(error instanceof StepError)) throw error;
        return { reason: error.reason, message: `Step ${index + 1}: ${error.message}` };
      }),
    ),
  );
  const all = outcomes.filter((each) => 'steps' in each);
  const problems = outcomes.filter((each) => 'reason' in each);
  const idle = all.flatMap((each) => each.idle ?? []);
  const whole = await withHolds(withVerification(all), context);
  const limitations = all.flatMap((each) => each.limitations ?? []);
  const limit = limitExceededBy(whole.steps);
  if (limit)
    problems.push({
      reason: 'TooManySteps',
      message: `The steps come to more than ${limit}. Split the Runbook.`,
    });
  return {
    steps: whole.steps.map((step) => withIdleSteps(step, idle)),
    subjects: [
      ...new Map(all.flatMap(({ subjects = [] }) => subjects).map((each) => [each.metadata.uid, each])).values(),
    ],
    warnings: unique([
      ...whole.warnings,
      ...limitations.map(({ message }) => message),
      ...all.flatMap(({ warnings = [] }) => warnings),
    ]),
    limitations,
    idle,
    problems,
  };
}
