import { collect } from '../../../shared/collections.js';
import { claims, type Volume, volumes } from '../../../shared/kube/builtins.js';
import type { ObjectName } from '../../../shared/kube/objects.js';
import { isPlatform } from '../../../shared/ownership.js';
import type { Job } from './job.js';
import { volumeLike } from './volumes.js';

const isFor = ({ spec: { claimRef } }: Volume, { namespace, name }: ObjectName): boolean =>
  claimRef !== undefined && claimRef.namespace === namespace && claimRef.name === name;

/** A volume that was retained, such as one on EFS, goes back to its claim or follows a move. It never goes to a copy. */
export class RetainedVolumes {
  constructor(private readonly job: Job) {}

  async isFreeFor(original: Volume, claim: ObjectName): Promise<boolean> {
    const { destination, order, origin, begun, cluster } = this.job;
    const { claimRef: { namespace, name = '', uid } = {}, persistentVolumeReclaimPolicy, csi } = original.spec;
    if (order.drill || order.restorePVs === false || persistentVolumeReclaimPolicy !== 'Retain') return false;
    const isMoved = namespace !== claim.namespace;
    // The original claim may live on in another cluster, unless this one has taken that one's place.
    const isBeside = begun.isFromAnotherCluster && ![cluster.alias, cluster.predecessor].includes(begun.backup.cluster);
    if (isMoved && isBeside) return false;
    if (isMoved && (await destination.platform.get(claims, { namespace, name }))) return false;

    const present = await destination.platform.get(volumes, original.metadata);
    if (present) {
      const holder = present.spec.claimRef;
      // A tenant gets only the volume that its very claim has released, or that a first try has reserved for it.
      const isOwn = holder?.uid === uid || (isFor(present, claim) && !holder?.uid);
      return isOwn || (isPlatform(origin) && (!holder || isFor(present, claim)));
    }
    if (!isPlatform(origin)) return false;
    const others = isMoved && csi ? await collect(destination.platform.list(volumes)) : [];
    return !others.some(({ spec }) => spec.csi?.volumeHandle === csi?.volumeHandle);
  }

  /** Reserves it for the claim, and gives its name. */
  async reattach(original: Volume, claim: ObjectName, storageClassName: string | undefined): Promise<string> {
    const { platform } = this.job.destination;
    const { name } = original.metadata;
    const present = await platform.get(volumes, { name });
    const claimRef = { namespace: claim.namespace, name: claim.name, uid: null, resourceVersion: null };
    if (!present) await platform.create(volumes, volumeLike(original, { name, claim, storageClassName }));
    else await platform.patch(volumes, present.metadata, { spec: { claimRef, storageClassName } });
    return name;
  }
}
