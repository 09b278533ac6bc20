import { unique } from '../../../../shared/collections.js';
import { digestOf } from '../../../../shared/digest.js';
import type { Reader, Source } from '../../../../shared/engine/clients.js';
import { ignoreNotFound } from '../../../../shared/kube/errors.js';
import { parseKey } from '../../../../shared/kube/objects.js';
import { type Certificate, certificates } from '../../certificate/kind.js';
import { ROUTE_LABEL, ROUTE_TYPES } from './types.js';
import { issuerKeyOf, type Wanted, wantedBy } from './wanted.js';

/** What Ingresses and Gateways want of one issuer, and the Certificates that have been made for that. */
export interface Routed {
  wanted: Wanted[];
  made: Certificate[];
}

async function listIn(namespace: string | undefined, read: Reader) {
  const [made, ...routes] = await Promise.all([
    read.list(certificates, { namespace, labelSelector: ROUTE_LABEL }),
    ...ROUTE_TYPES.map((type) => read.list(type, { namespace }).catch(ignoreNotFound)), // few clusters have Gateways
  ]);
  return { made, wanted: wantedBy(routes.flatMap((each) => each ?? [])) };
}

const idOf = ({ metadata }: Wanted | Certificate): string => `${metadata.namespace}/${metadata.name}`;

/** By the issuer's key. The watcher does not follow these kinds, so the sweep finds their changes. */
export const routeSource: Source<Routed> = {
  kind: 'Routes',
  async read(keys, read) {
    const [namespace, ...others] = unique(keys.map((key) => parseKey(key).namespace));
    const all = await listIn(others.length > 0 ? undefined : namespace, read);
    // One that now wants another issuer is that one's to change.
    const issuers = new Map([...all.made, ...all.wanted].map((each) => [idOf(each), issuerKeyOf(each)]));
    const of = <T extends Wanted | Certificate>(key: string, some: T[]) =>
      some.filter((each) => issuers.get(idOf(each)) === key);
    return new Map(keys.map((key) => [key, { wanted: of(key, all.wanted), made: of(key, all.made) }]));
  },
  versionOf: ({ wanted, made }) =>
    digestOf([wanted, made.map(({ metadata: { uid, generation } }) => [uid, generation])]),
};
