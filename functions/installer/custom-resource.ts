import type { CloudFormationCustomResourceEvent } from 'aws-lambda';
import { messageOf } from '../../shared/errors.js';
import { INSTALLATION, type Installation, installationSchema, MODE_CHECK, PREFLIGHT } from './definition.js';
import { checkDropped } from './dropped.js';
import { applyManifests, awaitWatcher, checkSite } from './install.js';
import { checkModeSwitch, checkModeSwitchEarly } from './mode-switch.js';
import { preflight } from './preflight.js';
import type { Site } from './site.js';
import { uninstall } from './uninstall.js';

/** The id of a resource whose Create failed before it changed anything. Its Delete then needs no cluster. */
const UNTOUCHED = 'untouched';
/** CloudFormation accepts a response of at most 4,096 bytes. */
const MAX_REASON = 900;

export interface Answer {
  Status: 'SUCCESS' | 'FAILED';
  PhysicalResourceId: string;
  Reason?: string;
}

export interface InstallerContext {
  siteOf: (installation: Installation) => Site;
  watcherBundle: () => Buffer;
  /** Aborts when the response must be sent. */
  deadline: AbortSignal;
}

/**
 * Handles the four resources of definition.ts. MODE_CHECK and PREFLIGHT only check. ROLLOUT applies the manifests and
 * waits for the watcher. INSTALLATION only checks at Create, because ROLLOUT follows it. At Update it applies the
 * manifests, so that a stack's rollback restores the old settings, and at Delete it uninstalls.
 *
 * Never throws, and always returns before the deadline, because a stack hangs if it gets no response.
 */
export async function answerTo(request: CloudFormationCustomResourceEvent, context: InstallerContext): Promise<Answer> {
  const { RequestType, ResourceType } = request;
  let id = RequestType === 'Create' ? UNTOUCHED : request.PhysicalResourceId;

  async function work(): Promise<void> {
    if (RequestType === 'Delete' && (ResourceType !== INSTALLATION || id === UNTOUCHED)) return;
    const site = context.siteOf(installationSchema.parse(request.ResourceProperties));
    if (RequestType === 'Delete') return uninstall(site);
    if (ResourceType === MODE_CHECK) return checkModeSwitchEarly(site);

    // A different cluster gets a different physical id, so that CloudFormation sends a Delete for the old one.
    const ownId = `${site.installation.deployment}/${site.installation.clusterName}`;
    if (RequestType === 'Update' && ResourceType === INSTALLATION) id = ownId;
    await (ResourceType === PREFLIGHT ? preflight(site) : checkSite(site));
    id = ownId;
    if (ResourceType === PREFLIGHT || (ResourceType === INSTALLATION && RequestType === 'Create')) return;
    await checkDropped(site);
    await checkModeSwitch(site);
    await applyManifests(site, context.watcherBundle());
    if (ResourceType !== INSTALLATION) await awaitWatcher(site);
  }

  try {
    await Promise.race([work(), timeUp(context.deadline)]);
    return { Status: 'SUCCESS', PhysicalResourceId: id };
  } catch (error) {
    // A failed Update is tolerated. In a deploy, the rollout resource reports the same failure. In a rollback, nothing
    // more can be done.
    const isTolerated = ResourceType === INSTALLATION && RequestType === 'Update';
    const Reason = messageOf(error).slice(0, MAX_REASON);
    return { Status: isTolerated ? 'SUCCESS' : 'FAILED', PhysicalResourceId: id, Reason };
  }
}

const timeUp = (deadline: AbortSignal): Promise<never> =>
  new Promise((_, reject) => {
    const fail = () =>
      reject(new Error('The installer ran out of time. Its log shows how far it got; deploy again to go on.'));
    if (deadline.aborted) fail();
    deadline.addEventListener('abort', fail);
  });

export async function sendAnswer(request: CloudFormationCustomResourceEvent, answer: Answer): Promise<void> {
  const { StackId, RequestId, LogicalResourceId } = request;
  // As bytes, so that no content type is sent: the URL is signed without one.
  const body = Buffer.from(JSON.stringify({ ...answer, StackId, RequestId, LogicalResourceId }));
  const response = await fetch(request.ResponseURL, { method: 'PUT', body, signal: AbortSignal.timeout(5000) });
  if (!response.ok) throw new Error(`CloudFormation's bucket answered ${response.status}.`);
}
