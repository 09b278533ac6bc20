import type { KubeClient } from './client.js';
import { apiGroupOf, type ResourceType } from './objects.js';

const AGGREGATED = { accept: 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList' };

export interface ServedType extends ResourceType {
  shortNames?: string[];
}

interface Group {
  metadata: { name?: string };
  /** The preferred one first. */
  versions: {
    version: string;
    freshness?: string;
    resources?: {
      resource: string;
      responseKind?: { kind: string };
      scope: string;
      verbs?: string[];
      shortNames?: string[];
      subresources?: { subresource: string }[];
    }[];
  }[];
}

/** `deployments.apps`, or `secrets`. */
export const resourceNameOf = (type: ResourceType): string => [type.plural, apiGroupOf(type)].filter(Boolean).join('.');

export const isSameType = (a: ResourceType, b: ResourceType): boolean =>
  a.plural === b.plural && apiGroupOf(a) === apiGroupOf(b);

const BUILT_IN_GROUP =
  /^([^.]*|(admissionregistration|apiextensions|apiregistration|authentication|authorization|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

/** Whether a CRD or an extension server adds the type. Some of those, such as the Gateway API's, end in k8s.io too. */
export const isCustom = (type: ResourceType): boolean => !BUILT_IN_GROUP.test(apiGroupOf(type));

/** Each type that has all of `verbs`, in its preferred version, and the groups whose servers do not answer. */
export async function discover(kube: KubeClient, verbs: string[]) {
  const lists = await Promise.all(
    ['/api', '/apis'].map((path) => kube.request<{ items: Group[] }>({ method: 'GET', path, headers: AGGREGATED })),
  );
  const types = new Map<string, ServedType>();
  const silentGroups = new Set<string>();
  /** The types that have a status subresource, as `apiVersion/plural`. */
  const withStatus = new Set<string>();
  for (const { metadata, versions } of lists.flatMap(({ items }) => items)) {
    for (const { version, freshness, resources = [] } of versions) {
      if (freshness === 'Stale') silentGroups.add(metadata.name ?? '');
      const apiVersion = metadata.name ? `${metadata.name}/${version}` : version;
      for (const { resource: plural, responseKind, scope, shortNames, ...resource } of resources) {
        if (!responseKind || !verbs.every((verb) => resource.verbs?.includes(verb))) continue;
        if (resource.subresources?.some(({ subresource }) => subresource === 'status'))
          withStatus.add(`${apiVersion}/${plural}`);
        const type = { apiVersion, kind: responseKind.kind, plural, namespaced: scope === 'Namespaced', shortNames };
        if (!types.has(resourceNameOf(type))) types.set(resourceNameOf(type), type);
      }
    }
  }
  return { types: [...types.values()], silentGroups: [...silentGroups], withStatus };
}
