import { sha256, shortened } from '../../../shared/digest.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { GROUP, MANAGED_BY } from '../../../shared/names.js';
import { canonicalJson } from '../../../shared/collections.js';

export const HASH_LABEL = 'pod-template-hash';
/** A label on what is made for a Deployment, and an annotation on its Services while they are pinned. */
export const MADE_FOR = `${GROUP}/canary-of`;
/** Labels, since a Deployment's annotations are copied to its ReplicaSets and back. */
export const REVISION_LABEL = `${GROUP}/revision`;
export const HELD_LABEL = `${GROUP}/held-uid`;
export const TWIN_LABEL = `${GROUP}/twin-of`;
/** On a ConfigMap, "false" lets its edits reach every pod at once. */
export const RELEASED_ANNOTATION = `${GROUP}/canary`;

/** Kubernetes' own, by which monitoring tools know a hash in a pod's name. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

export const hashOf = (value: unknown): string =>
  [...Buffer.from(sha256(canonicalJson(value)), 'hex').subarray(0, 10)]
    .map((byte) => ALPHABET[byte % ALPHABET.length])
    .join('');

export const markFor = (deployment: string): string => shortened(deployment, 63);

/** Short enough that its pods' names hold all of it. */
export const replicaSetName = (deployment: string, hash: string): string => `${shortened(deployment, 46)}-${hash}`;

export const twinName = (service: string): string => `${shortened(service, 56)}-canary`;

/** It goes with its Deployment, whose controller leaves it alone. */
export const madeFor = ({ apiVersion, kind, metadata: { namespace, name, uid } }: KubeObject) => ({
  namespace,
  labels: { ...MANAGED_BY, [MADE_FOR]: markFor(name) },
  ownerReferences: [{ apiVersion, kind, name, uid }],
});
