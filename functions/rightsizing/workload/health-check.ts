import type { Pod } from '../../../shared/kube/builtins.js';
import { lastOtherManager } from '../../../shared/kube/managers.js';
import { defineCheck, pinned, type Target, titleOf } from '../../../shared/sdk/core.js';
import { isCrashLooping } from '../../../shared/workloads/containers.js';
import { podsOf, rolloutOf, WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { killsIn } from '../usage/kills.js';
import { isHeld } from './hold.js';
import { type Size, sizeOf, stillInForce } from './size.js';

export interface HealthCheckArgs {
  /** The workload. It is an argument and not the check's target, because a containment would wait for a target. */
  target: Target;
  resize?: { from: Size; to: Size };
  /** If set, an OOM kill after this time fails the check, and so does a crash loop. */
  killedBefore?: string;
}

export const isWellCheck = (args: HealthCheckArgs) =>
  workloadIsWell({ args, description: `${titleOf(args.target)} runs well` });

export function harmTo(pods: Pod[], killedBefore: string): string | undefined {
  const kill = killsIn(pods).find(({ at }) => at > killedBefore);
  if (kill) return `The container ${kill.container} of Pod ${kill.pod} was OOM-killed at ${kill.at}.`;
  const looping = pods.find(isCrashLooping);
  return looping && `Pod ${looping.metadata.name} keeps crashing.`;
}

export const workloadIsWell = defineCheck<HealthCheckArgs>('workloadIsWell', async ({ args }, { read }) => {
  const { target, resize, killedBefore } = args;
  const workload = await pinned(WORKLOAD_TYPES, target, read);
  if (!workload) return { outcome: 'pass', message: 'The workload is gone.' };
  if (resize && stillInForce(sizeOf(workload.spec.template.spec), resize.from, resize.to).length === 0) {
    const by = lastOtherManager(workload) ?? 'unknown';
    // An overwritten size is not harm. The next decision ends the plan.
    return {
      outcome: 'pending',
      message: `The size of ${titleOf(target)} was changed by the field manager "${by}".`,
    };
  }
  const harm = killedBefore === undefined ? undefined : harmTo(await podsOf(workload, read), killedBefore);
  if (harm) return { outcome: 'fail', message: harm };

  const { isComplete, hasTimedOut, updated, summary } = rolloutOf(workload);
  const outcome = isComplete && !isHeld(workload) ? 'pass' : hasTimedOut ? 'fail' : 'pending';
  return { outcome, message: `${titleOf(target)}: ${summary}.`, progress: String(updated) };
});
