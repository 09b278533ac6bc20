import { GROUP } from '../../shared/names.js';

/** Where CI puts manifests, in the deployment's bucket. */
export const MANIFESTS_PREFIX = 'manifests/';
export const REVISIONS_PREFIX = 'fleet/';

/** Every cluster has this label, with its alias as the value. */
export const CLUSTER_LABEL = `${GROUP}/cluster`;
/** Set on every object that a rollout applies, with the rollout's name as the value. */
export const ROLLOUT_LABEL = `${GROUP}/rollout`;
/** An object that has this annotation with the value `disabled` is never deleted. */
export const PRUNE_ANNOTATION = `${GROUP}/prune`;

/**
 * An OperatorPolicy applies to the `apply` user. The `repair` user is exempt, since it only restores what has already
 * run.
 */
export const USERS = { apply: 'outrigger-rollout', repair: 'outrigger:rollback' };

export const fieldManagerOf = (rollout: string): string => `outrigger/${rollout}`;

export const LIMITS = { objects: 500, sourceMiB: 12 };
