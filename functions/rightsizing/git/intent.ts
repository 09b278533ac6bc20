import { sameJson } from '../../../shared/collections.js';
import { type ConditionUpdate, met, pending, stalled } from '../../../shared/sdk/core.js';
import { timestamp } from '../../../shared/time/clock.js';
import { DAY } from '../../../shared/time/duration.js';
import { type Candidate, chooseChange } from '../candidates.js';
import type { Advice } from '../workload/advice.js';
import { isNear, revertedSize, shrinks, sizeOf } from '../workload/size.js';
import { type Change, isResize, type Resize, type WorkloadFacts } from '../workload/state.js';
import { podLevelResources } from '../workload/changes.js';
import { ABOUT_THE_ROLLOUT, hasAdvice } from '../workload/status.js';
import type { Proposal, Tracked } from './state.js';
import { SYNC_TIMEOUT, watchLengthOf } from './watch.js';

/** What should be in Git now. With no proposal and no withdrawal, an open pull request stays as it is. */
export interface Intent {
  proposal?: Proposal;
  withdraws?: boolean;
  /** Absent if there is no advice to report. */
  condition?: ConditionUpdate;
}

const QUIET_AFTER = { declined: 30 * DAY, withdrawn: DAY };

function afterMerge(facts: WorkloadFacts): Intent | undefined {
  const { watch } = facts.state.git ?? {};
  if (!watch || watch.phase === 'Ended') return undefined;
  const { url, proposal, wellSince } = watch;
  if (watch.phase === 'Harmed') {
    const from = sizeOf(facts.workload.spec.template.spec);
    const to = revertedSize(from, proposal.from, proposal.to);
    return { proposal: { purpose: 'Revert', from, to, saving: -proposal.saving } };
  }
  if (watch.phase === 'Watching') {
    const until = wellSince ? `until ${timestamp(new Date(wellSince + watchLengthOf(facts)))}` : 'while it rolls out';
    return { condition: met('Sized', { reason: 'Watching', message: `The size from ${url} is watched ${until}.` }) };
  }
  // The merge may have been reverted in Git. From here on, the file shows whether anything is left to propose.
  if (facts.now.getTime() - watch.mergedAt >= SYNC_TIMEOUT) return undefined;
  const message = `${url} is merged, but the workload does not have that size yet.`;
  return { condition: (proposal.purpose === 'Revert' ? pending : met)('Sized', { reason: 'AwaitingSync', message }) };
}

/** A person who closes a pull request is not asked the same again for a while. An OOM kill is new evidence. */
function recentlyClosed(change: Resize, pull: Tracked | undefined, now: Date) {
  if (pull?.state !== 'Closed' || pull.proposal?.purpose === 'Revert') return undefined;
  const { proposal, url, endedAt = 0 } = pull;
  const isSame =
    !proposal ||
    isNear(proposal.to, change.to) ||
    (!change.isRelief && shrinks(proposal.from, proposal.to) === change.shrinks);
  const until = new Date(endedAt + QUIET_AFTER[proposal?.isWithdrawn ? 'withdrawn' : 'declined']);
  const message = `${url} was closed, so no other is opened before ${timestamp(until)}.`;
  return isSame && until > now ? { reason: 'PullRequestClosed', message } : undefined;
}

function inGit({ change, wait, obstacle }: Candidate<Change>, { state, now }: WorkloadFacts): Candidate<Change> {
  const byHand = (what: string) => ({
    reason: 'NotForPullRequest',
    message: `A pull request cannot change ${what}. Commit what "outrigger savings --patch" prints.`,
  });
  if (wait) return { change, wait };
  if (obstacle && !ABOUT_THE_ROLLOUT.includes(obstacle.reason)) return { change, obstacle };
  if (!isResize(change)) return { change, obstacle: byHand('the replica count') };
  if (change.autoscaler)
    return { change, obstacle: byHand("the HPA's Utilization target, which must change with the request") };
  return { change, wait: recentlyClosed(change, state.git?.pullRequest, now) };
}

export function intentOf(facts: WorkloadFacts, advice: Advice, candidates: Candidate<Change>[]): Intent {
  const { resource, conflictingOwner, state, usage, slo } = facts;
  if (conflictingOwner) return { condition: stalled('Sized', conflictingOwner) };
  const merged = afterMerge(facts);
  if (merged) return merged;

  const { pullRequest: pull } = state.git ?? {};
  const open = pull?.state === 'Open' ? pull.proposal : undefined;
  // An open revert has no watch if the Rightsizer was recreated. It is still needed while the harmful size runs.
  if (open?.purpose === 'Revert' && sameJson(open.from, sizeOf(facts.workload.spec.template.spec)))
    return { proposal: open };
  const { change, condition } = chooseChange(
    resource,
    candidates.map((each) => inGit(each, facts)),
    podLevelResources(facts),
    { reason: '', message: '' },
  );
  if (change && isResize(change) && !slo.accessDenied) {
    const { from, to, saving } = change;
    // Small shifts in usage must not dismiss a review.
    const isSettled =
      open?.purpose === 'Resize' &&
      sameJson(open.from, from) &&
      isNear(open.to, to) &&
      !(change.isRelief && shrinks(to, open.to));
    return { proposal: isSettled ? open : { purpose: 'Resize', from, to, saving } };
  }
  const isOutdated =
    open?.purpose === 'Revert' ||
    (hasAdvice(advice, facts) &&
      !usage.error &&
      usage.resumeFrom === undefined &&
      !candidates.some(({ change }) => isResize(change) && open && change.shrinks === shrinks(open.from, open.to)));
  return {
    withdraws: Boolean(open) && isOutdated,
    condition: candidates.length > 0 ? condition : undefined,
  };
}
