import { actionsOf } from '../../../shared/sdk/core.js';
import type { RightsizingClients } from '../clients.js';
import type { WorkloadInput } from '../workload/state.js';
import type { Push, Text } from './host.js';
import type { Repository } from './repositories.js';

// These need no plan, because a pull request changes nothing until someone merges it.

const defineAction = actionsOf<WorkloadInput, RightsizingClients>();

export const pushBranch = defineAction<{ repository: Repository; push: Push }>({
  name: 'pushBranch',
  reason: 'BranchPushed',
  impact: 'pausable',
  apply: ({ args }, { clients }) => clients.git.of(args.repository).push(args.push),
});

export const openPullRequest = defineAction<{ repository: Repository; branch: string; text: Text }>({
  name: 'openPullRequest',
  reason: 'PullRequestOpened',
  impact: 'pausable',
  apply: ({ args }, { clients }) => clients.git.of(args.repository).open(args.branch, args.text),
});

export const updatePullRequest = defineAction<{ repository: Repository; number: number; text: Text }>({
  name: 'updatePullRequest',
  reason: 'PullRequestUpdated',
  impact: 'pausable',
  apply: ({ args }, { clients }) => clients.git.of(args.repository).update(args.number, args.text),
});

export const closePullRequest = defineAction<{ repository: Repository; number: number; text: Text }>({
  name: 'closePullRequest',
  reason: 'PullRequestWithdrawn',
  impact: 'pausable',
  apply: ({ args }, { clients }) => clients.git.of(args.repository).close(args.number, args.text),
});
