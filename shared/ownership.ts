import { GROUP, SYSTEM_NAMESPACE } from './names.js';
import { matches } from './patterns.js';
import type { Tenure } from './tenure.js';

export const OWNER_TAG = `${GROUP}/owner`;
/** Not under `outrigger/`, where names belong to namespaces: no resource may ever ask for a CA's key. */
export const CA_PREFIX = 'outrigger-ca/';

/** What the platform team lets some namespaces use. Each list holds name patterns, with `*` and `{namespace}`. */
export interface Grant {
  namespaces: string[];
  alarms?: string[];
  functions?: string[];
  /** RDS clusters and instances, and DynamoDB tables. */
  databases?: string[];
  /** In Secrets Manager. */
  secrets?: string[];
  /** CloudWatch namespaces. */
  metrics?: string[];
  /** Argo CD Applications, and Flux Kustomizations and HelmReleases, as `namespace/name`. */
  syncs?: string[];
  promql?: boolean;
}

type Sort = Exclude<keyof Grant, 'namespaces' | 'promql'>;

/** A namespace of a cluster. */
export interface Tenant {
  cluster: { alias: string; predecessor?: string; grants?: Grant[] };
  namespace: string;
}

export const isPlatform = ({ namespace }: Pick<Tenant, 'namespace'>): boolean => namespace === SYSTEM_NAMESPACE;

export const ownerOf = ({ cluster, namespace }: Tenant): string => `${cluster.alias}/${namespace}`;

/** With what it was called in the cluster's predecessor. */
export const ownersOf = ({ cluster: { alias, predecessor = alias }, namespace }: Tenant): string[] =>
  [alias, predecessor].map((each) => `${each}/${namespace}`);

const grantsOf = ({ cluster, namespace }: Tenant): Grant[] =>
  (cluster.grants ?? []).filter(({ namespaces }) => namespaces.some((pattern) => matches(namespace, pattern)));

export const mayQuery = (tenant: Tenant): boolean =>
  isPlatform(tenant) || grantsOf(tenant).some(({ promql }) => promql);

export const isGranted = (tenant: Tenant, sort: Sort, name: string): boolean =>
  isPlatform(tenant) ||
  grantsOf(tenant).some((grant) =>
    grant[sort]?.some((pattern) => matches(name, pattern.replaceAll('{namespace}', tenant.namespace))),
  );

/** Whether a thing in AWS is the tenant's: by its name, by a grant, or by its tag, which costs a call. */
export async function isOwn(
  tenant: Tenant,
  sort: Sort,
  name: string,
  readOwnerTag?: () => Promise<string | undefined>,
): Promise<boolean> {
  const owners = ownersOf(tenant);
  if (owners.some((owner) => name.startsWith(`outrigger/${owner}/`)) || isGranted(tenant, sort, name)) return true;
  return owners.includes((await readOwnerTag?.()) ?? '');
}

/** A tenant, and which of the things under its name are its own. */
export type Occupant = Tenant & { tenure: Tenure };

/** Why a thing that `isOwn` accepts is an earlier namespace's, if so. A grant is for whoever has the name. */
export const objectionToEarlier = (
  occupant: Occupant,
  sort: Sort,
  { name, title, at }: { name: string; title: string; at: number | undefined },
): string | undefined => (isGranted(occupant, sort, name) ? undefined : occupant.tenure.objectionTo(title, { at }));

export const howToOwn = (tenant: Tenant, sort: Sort): string =>
  `tag it ${OWNER_TAG}=${ownerOf(tenant)}, or ask the platform team for it in the cluster's grants.${sort}`;
