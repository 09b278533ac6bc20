import { type ConditionUpdate, met, type Op, pending, stalled } from '../../../shared/sdk/core.js';
import { MINUTE } from '../../../shared/time/duration.js';
import type { Candidate } from '../candidates.js';
import { effectOf } from '../cost.js';
import type { Advice } from '../workload/advice.js';
import { describeResize } from '../workload/size.js';
import type { Change, WorkloadFacts } from '../workload/state.js';
import { closePullRequest, openPullRequest, pushBranch, updatePullRequest } from './actions.js';
import { intentOf } from './intent.js';
import type { Source } from './source.js';
import type { Draft, Tracked } from './state.js';
import { textOf, trailerFor, withdrawalOf } from './text.js';

export interface GitDecision {
  /** Absent if there is no advice to report. */
  condition?: ConditionUpdate;
  run?: Op[];
  /** In milliseconds. The hosts send no events, and limit how often they may be asked. */
  pollAfter?: number;
}

const POLL = { watch: 5 * MINUTE, problem: 5 * MINUTE, review: 15 * MINUTE };

const targetOf = ({ repository, branch }: Source): string => `Repository/${repository.name}/${branch}`;

/** The text is written last. Its digest then shows that the push is done, so a crash in between only repeats the push. */
function opsFor(draft: Draft, source: Source, open: Tracked | undefined, facts: WorkloadFacts, advice: Advice): Op[] {
  const { proposal, parent, content } = draft;
  const { repository, branch, file } = source;
  const text = textOf(proposal, facts, advice);
  const change = describeResize(proposal.from, proposal.to);
  const message = `${text.title}\n\nSet ${change}.\n\n${trailerFor(content)}\n`;
  const common = { target: targetOf(source), to: change };
  return [
    pushBranch({
      ...common,
      args: { repository, push: { branch, parent, file, content, message } },
      description: `Pushed a change of ${file} to the branch ${branch}.`,
    }),
    open
      ? updatePullRequest({
          ...common,
          args: { repository, number: open.number, text },
          description: `Updated ${open.url}.`,
        })
      : openPullRequest({
          ...common,
          args: { repository, branch, text },
          description: `Opened the pull request "${text.title}".`,
        }),
  ];
}

function propose(
  draft: Draft,
  source: Source,
  open: Tracked | undefined,
  facts: WorkloadFacts,
  advice: Advice,
): GitDecision {
  const { purpose, from, to, saving, digest } = draft.proposal;
  const isRevert = purpose === 'Revert';
  const lead = isRevert
    ? `The last resize did harm, and needs a revert. ${facts.state.git?.watch?.harm ?? ''}`.trim()
    : `Advice: ${describeResize(from, to)}, which ${effectOf(saving)}.`;
  // A workload that runs at a harmful size is not Ready.
  const report = (reason: string, message: string, state = isRevert ? stalled : met) => ({
    condition: state('Sized', { reason, message: `${lead} ${message}` }),
    pollAfter: POLL.review,
  });
  if (draft.isInGit)
    return report(
      'NotSynced',
      `${source.file} has that size already. Check the sync, and that nothing overrides the file.`,
      pending,
    );
  if (facts.git?.isDryRun) return report('DryRun', 'No pull request is written in a dry run.');
  if (draft.isTakenOver)
    return report('PullRequestEdited', `Someone else has pushed to ${open?.url}, so it is no longer updated.`);
  if (open?.proposal?.digest === digest)
    return report(isRevert ? 'RevertOpen' : 'PullRequestOpen', `Merge ${open?.url}.`);
  return {
    ...report('Proposing', 'The pull request is being written.', pending),
    run: opsFor(draft, source, open, facts, advice),
  };
}

export function decideInGit(facts: WorkloadFacts, advice: Advice, candidates: Candidate<Change>[]): GitDecision {
  const { source, problem, draft, isDryRun } = facts.git ?? {};
  const { pullRequest: pull, watch } = facts.state.git ?? {};
  const open = pull?.state === 'Open' ? pull : undefined;
  const isWatching = watch?.phase === 'Watching';
  if (problem) {
    const harm =
      watch?.phase === 'Harmed' ? `The last resize did harm, so revert ${watch.url} by hand. ${watch.harm} ` : '';
    const why = { reason: problem.reason, message: `${harm}${problem.message}` };
    return {
      condition: (problem.isTransient && !harm ? pending : stalled)('Sized', why),
      pollAfter: POLL.problem,
    };
  }

  const { proposal, withdraws, condition } = intentOf(facts, advice, candidates);
  if (proposal && draft && source) return propose(draft, source, open, facts, advice);
  // The proposal fell due between the observation and this decision.
  if (proposal)
    return { condition: pending('Sized', { reason: 'Proposing', message: 'The file is being read.' }), pollAfter: 0 };
  if (withdraws && open?.proposal && source && !isDryRun) {
    const args = { repository: source.repository, number: open.number, text: withdrawalOf(open.proposal, facts) };
    const description = `Closed ${open.url}, whose change is no longer advised.`;
    return { condition, run: [closePullRequest({ target: targetOf(source), args, description })] };
  }
  return { condition, pollAfter: isWatching ? POLL.watch : condition || open ? POLL.review : undefined };
}
