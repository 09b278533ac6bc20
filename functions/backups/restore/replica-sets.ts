import { deployments } from '../../../shared/kube/builtins.js';
import { controllerOf } from '../../../shared/kube/objects.js';
import type { Job } from './job.js';
import type { AnyObject, Wanted } from './shapes.js';

const revisionOf = ({ metadata }: AnyObject) => metadata.annotations?.['deployment.kubernetes.io/revision'];

/** Of a Deployment's ReplicaSets that have pods, its controller makes only the newest anew, and none while it is paused. */
export class ReplicaSets {
  private remade?: Promise<Map<string, string | undefined>>;

  constructor(private readonly job: Job) {}

  async isLeftToController(original: AnyObject, { metadata: { namespace } }: Wanted): Promise<boolean> {
    const { destination } = this.job;
    const owner = controllerOf(original);
    if (!owner?.uid || original.spec?.replicas === 0) return false;
    const remade = await (this.remade ??= this.revisionsRemade());
    if (!remade.has(owner.uid) || remade.get(owner.uid) === revisionOf(original)) return true;
    // Under a Deployment that has lived on, it would start pods of an old version.
    const present = await destination.get(deployments, { namespace, name: owner.name });
    return present ? !destination.isOwnWork(present) : !this.job.order.dryRun;
  }

  /** By the Deployment's uid. */
  private async revisionsRemade() {
    const revisions = new Map<string, string | undefined>();
    for await (const each of this.job.archive.allOf(deployments))
      revisions.set(each.metadata.uid, each.spec?.paused ? undefined : revisionOf(each));
    return revisions;
  }
}
