import { isUtf8 } from 'node:buffer';
import { digestOf } from '../../../shared/digest.js';
import type { ClusterEntry } from '../../../shared/sdk/core.js';
import type { Workload } from '../../../shared/workloads/types.js';
import type { ReadClients } from '../clients.js';
import type { Rightsizer } from '../kind.js';
import type { WorkloadFacts } from '../workload/state.js';
import { withSize } from './edit-size.js';
import { HostError, type HostReader } from './host.js';
import { type Source, sourceOf, valuesKeysOf } from './source.js';
import type { Draft, GitObservation, Proposal } from './state.js';
import { proposalIn, trailerFor } from './text.js';
import { EditRefused } from './yaml-edit.js';

/** Each changed field parses the file a few times. */
const MAX_FILE_KIB = 256;

function problemOf(error: unknown, { file, repository }: Source): GitObservation['problem'] {
  if (error instanceof EditRefused)
    return { reason: 'CannotEditFile', message: `${file} cannot be edited, because ${error.message}.` };
  if (!(error instanceof HostError)) throw error;
  return error.isRefusal
    ? {
        reason: 'GitHostRefused',
        message: `${error.message}. Ask the platform team to check the settings and the secret of the repository ${repository.name}.`,
      }
    : { reason: 'GitHostUnavailable', message: `${error.message}. Outrigger will retry.`, isTransient: true };
}

export async function observePullRequest(
  annotated: { resource: Rightsizer; workload: Workload },
  cluster: ClusterEntry,
  { git }: ReadClients,
): Promise<GitObservation> {
  const [source, keys] = [sourceOf(annotated, cluster), valuesKeysOf(annotated)];
  if ('reason' in source) return { problem: source };
  if (keys && 'reason' in keys) return { problem: keys };
  const isDryRun = Boolean(annotated.resource.spec.guardrails?.dryRun) || cluster.guardrails?.dryRun;
  try {
    const pull = await git.of(source.repository).latestPullRequest(source.branch);
    if (!pull) return { source, isDryRun };
    const { body, ...pullRequest } = pull;
    return { source, isDryRun, pullRequest: { ...pullRequest, proposal: proposalIn(body) } };
  } catch (error) {
    return { source, problem: problemOf(error, source) };
  }
}

async function hasOthersCommits(host: HostReader, { branch, file }: Source): Promise<boolean> {
  const head = await host.headOf(branch);
  const content = head && (await host.fileAt(head.id, file));
  return head !== undefined && !(content && head.message.includes(trailerFor(content.toString())));
}

async function draftOf(proposal: Proposal, facts: WorkloadFacts, source: Source, host: HostReader): Promise<Draft> {
  const { file, repository } = source;
  const base = await host.headOf(repository.branch);
  if (!base) throw new HostError(`The repository has no branch ${repository.branch}`, true);
  const bytes = await host.fileAt(base.id, file);
  if (!bytes || bytes.length > MAX_FILE_KIB * 1024 || !isUtf8(bytes))
    throw new EditRefused(`the branch ${repository.branch} has no such text file of at most ${MAX_FILE_KIB} KiB`);

  const keys = valuesKeysOf(facts);
  const before = bytes.toString();
  const content = withSize(file, before, {
    ...proposal,
    workload: facts.workload,
    valuesKeys: Array.isArray(keys) ? keys : undefined,
  });
  const digest = digestOf(content);
  const { pullRequest: pull } = facts.git ?? {};
  const wouldOverwrite = pull?.state === 'Open' && pull.proposal?.digest !== digest;
  return {
    proposal: { ...proposal, digest },
    parent: base.id,
    content,
    isInGit: content === before,
    isTakenOver: wouldOverwrite && (await hasOthersCommits(host, source)),
  };
}

/** Adds the edit that would make the proposal. */
export async function observeDraft(proposal: Proposal | undefined, facts: WorkloadFacts, clients: ReadClients) {
  const { git } = facts;
  if (!proposal || !git?.source || git.problem) return git;
  try {
    return { ...git, draft: await draftOf(proposal, facts, git.source, clients.git.of(git.source.repository)) };
  } catch (error) {
    return { ...git, problem: problemOf(error, git.source) };
  }
}
