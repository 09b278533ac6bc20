import type { KubeObject } from './kube/objects.js';
import { GROUP } from './names.js';
import type { Holder } from './store/tenures.js';

/** On a Namespace, where a tenant cannot write: the uids of earlier ones of its name whose things it has, or a star. */
export const INHERITS_ANNOTATION = `${GROUP}/inherits-from`;

export const inheritedBy = ({ metadata }: Pick<KubeObject, 'metadata'>): string[] =>
  (metadata.annotations?.[INHERITS_ANNOTATION] ?? '').split(/[\s,]+/).filter(Boolean);

/**
 * Things in AWS are named and tagged after a namespace, and outlive it. This tells those of the present namespace from
 * those of an earlier one of its name, which may have been another team's.
 */
export class Tenure {
  /** Without a namespace, it owns everything, as the platform does. */
  constructor(
    private readonly namespace?: KubeObject,
    private readonly holders: Holder[] = [],
  ) {}

  get uid(): string | undefined {
    return this.namespace?.metadata.uid;
  }

  /** The same, for a thing that has no date. Any earlier namespace of the name may have made it. */
  objectionToUndated(title: string): string | undefined {
    return this.holders.map(({ uid }) => this.objectionTo(title, { by: uid })).findLast(Boolean);
  }

  /** Why a thing is not this namespace's, if so. It goes by the uid if the thing has one, and else by when it was made. */
  objectionTo(title: string, made: { by?: string; at?: number }): string | undefined {
    const { namespace, holders } = this;
    const maker = made.by ?? (holders.findLast(({ since }) => since <= (made.at ?? 0)) ?? holders[0])?.uid;
    if (!namespace || !maker || maker === this.uid) return undefined;
    const inherited = inheritedBy(namespace);
    if (inherited.includes(maker) || inherited.includes('*')) return undefined;
    const grant = `kubectl annotate namespace ${namespace.metadata.name} --overwrite ${INHERITS_ANNOTATION}=${[...inherited, maker].join()}`;
    return `${title} belongs to an earlier namespace of this name. The platform team can pass it on, by restoring the namespace or with: ${grant}`;
  }
}
