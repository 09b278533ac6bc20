import { deployments } from '../../../shared/kube/builtins.js';
import { controllerOf } from '../../../shared/kube/objects.js';
import type { Job } from './job.js';
import { RetryableError } from './retries.js';
import type { AnyObject, Wanted } from './shapes.js';
import { tierNamed } from './tiers.js';

const revisionOf = ({ metadata }: AnyObject) => metadata.annotations?.['deployment.kubernetes.io/revision'];

/** Of a Deployment's ReplicaSets that have pods, its controller makes only the newest again, and none while it is paused. */
export class ReplicaSets {
  private owners?: ReturnType<ReplicaSets['readOwners']>;

  constructor(private readonly job: Job) {}

  async isLeftToController(original: AnyObject, { metadata: { namespace } }: Wanted): Promise<boolean> {
    const { destination } = this.job;
    const owner = controllerOf(original);
    if (!owner?.uid || original.spec?.replicas === 0) return false;
    const archived = await this.deployment(owner.uid);
    if (!archived || (!archived.isPaused && archived.revision === revisionOf(original))) return true;
    // Under a Deployment that has lived on, it would start pods of an old version.
    const present = await destination.get(deployments, { namespace, name: owner.name });
    return present ? !destination.isOwnWork(present) : !this.job.order.dryRun;
  }

  /** A paused Deployment, or its Canary, takes whichever comes first for the stable one. So that one comes first. */
  async awaitStable(original: AnyObject, tier: number): Promise<void> {
    const isStable = controllerOf(original) && original.spec?.replicas !== 0;
    if (isStable || tier >= tierNamed('retries')) return;
    if ((await this.deployment(original.metadata.ownerReferences?.[0]?.uid))?.isPaused)
      throw new RetryableError('the stable pods come first', Infinity, tierNamed('retries'));
  }

  private async deployment(uid: string | undefined) {
    return (await (this.owners ??= this.readOwners())).get(uid);
  }

  private async readOwners() {
    const owners = new Map<string | undefined, { isPaused: boolean; revision?: string }>();
    for await (const each of this.job.archive.allOf(deployments))
      owners.set(each.metadata.uid, { isPaused: Boolean(each.spec?.paused), revision: revisionOf(each) });
    return owners;
  }
}
