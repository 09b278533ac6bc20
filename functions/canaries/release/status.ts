import { type ConditionUpdate, met, pending, stalled } from '../../../shared/sdk/core.js';
import type { CanaryStatus } from '../kind.js';
import type { Move } from '../target.js';
import { releaseSettingsOf } from '../release-settings.js';
import { describeEnding } from './advance.js';
import { PROMOTION, stageAt } from './plan.js';
import type { CanaryInput, CanaryState, Release } from './state.js';
import { blockingReleaseOf } from './lifecycle.js';

const TYPE = 'Released';

function phaseOf({ release }: CanaryState): CanaryStatus['phase'] {
  if (!release) return 'Stable';
  const { ending, isOver, stage } = release;
  if (ending && isOver) return ending.outcome;
  if (ending) return ending.outcome === 'Promoted' ? 'Promoting' : 'RollingBack';
  if (!stage) return 'Waiting';
  return stage.name === PROMOTION ? 'Promoting' : 'Progressing';
}

/** The last analysis result, if it is a concern. An inconclusive one is left out until the step has its traffic. */
function analysisConcernOf({ stage, trial }: Release): string {
  const { outcome = 'pass', message } = trial?.last ?? {};
  return outcome === 'fail' || (outcome !== 'pass' && stage?.reachedAt !== undefined) ? ` ${message}` : '';
}

function stepLines(release: Release): string[] {
  const { weights, passed, stage, ending } = release;
  const currentStepText = ending ? describeEnding(ending) : `under way.${analysisConcernOf(release)}`;
  return [...weights.map(stageAt), PROMOTION].map(
    (name, index) => `${name}: ${passed[index] ?? (name === stage?.name ? currentStepText : 'not begun.')}`,
  );
}

export function statusOf(state: CanaryState, input: CanaryInput): CanaryStatus {
  const { title, stable, candidate, weight } = input.observed.target;
  const { release } = state;
  const blockingRelease = !release || release.ending ? blockingReleaseOf(state, input) : undefined;
  return {
    target: title,
    phase: phaseOf(state),
    stable: stable?.title,
    canary: candidate?.title,
    weight,
    release: blockingRelease?.release ?? release?.id,
    failedChecks: release?.trial?.failures,
    steps: release && stepLines(release),
    evidence: release?.evidence,
  };
}

function progressOf(release: Release, { observed }: CanaryInput): string {
  const { title, stage } = release;
  if (!stage) return `The release of ${title} has not begun.`;
  return `${stage.name === PROMOTION ? 'Promoting' : 'Releasing'} ${title}, which has ${observed.target.weight}% of the traffic.${analysisConcernOf(release)}`;
}

export function conditionOf(state: CanaryState, move: Move | undefined, input: CanaryInput): ConditionUpdate {
  const { resource, observed, now } = input;
  const { refusal, stable, pods, isDown } = observed.target;
  const { release, waitingSince = now.getTime() } = state;
  const wait = move?.waitsFor ? ` The Canary waits for ${move.waitsFor}.` : '';
  const isStuck = now.getTime() - waitingSince >= releaseSettingsOf(resource.spec).deadline;
  const inProgress = (reason: string, message: string) =>
    isStuck
      ? stalled(TYPE, { reason: 'Stuck', message: `${message}${wait} ${pods?.fault ?? ''}`.trim() })
      : pending(TYPE, { reason, message: message + wait });

  if (refusal) return stalled(TYPE, refusal);
  if (release && !release.ending) return inProgress('Releasing', progressOf(release, input));
  const blockingRelease = blockingReleaseOf(state, input);
  // An earlier release blocks the wanted revision. If its rollback is stuck, that is reported first, below.
  if (blockingRelease && !isStuck)
    return stalled(TYPE, { reason: blockingRelease.reason, message: blockingRelease.message + wait });
  const serving = stable ? `All the traffic goes to ${stable.title}.` : 'The target has no pods yet.';
  if (release?.ending && !release.isOver) return inProgress(phaseOf(state), describeEnding(release.ending));
  if (isDown && !move) return pending(TYPE, { reason: 'NotServing', message: `No pod of ${stable?.title} is ready.` });
  return move ? inProgress('Preparing', serving) : met(TYPE, { reason: 'UpToDate', message: serving });
}
