import type { Table } from '../aws/table.js';
import { messageOf } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { isNotFound, isRefused } from '../kube/errors.js';
import { apiGroupOf } from '../kube/objects.js';
import type { Visit } from '../lambda/visit.js';
import { API_VERSION, GROUP, SYSTEM_NAMESPACE } from '../names.js';
import { HealthStore, type ProbeResult } from '../store/health.js';
import { type FunctionDefinition, type KubeRight, rulesFor } from './definition.js';

type Rule = Partial<ReturnType<typeof rulesFor>[number]>;
type Findings = Omit<ProbeResult, 'id'>;

/** Answers `outrigger doctor`: tries this function's own way into the cluster, and writes down how far it got. */
export async function answerProbe({ name, kubeRights }: FunctionDefinition, table: Table, visit: Visit): Promise<void> {
  const findings = await probe(kubeRights, visit.kube).catch((error: unknown): Findings => ({
    broken: isRefused(error) ? 'access' : 'reachability',
    detail: messageOf(error),
  }));
  await new HealthStore(table).answerProbe(name, visit.cluster.alias, { id: visit.correlationId, ...findings });
}

async function probe(rights: KubeRight[], kube: KubeClient): Promise<Findings> {
  const { resources } = await kube
    .request<{ resources: { name: string }[] }>({ method: 'GET', path: `/apis/${API_VERSION}` })
    .catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
      return { resources: [] };
    });
  const absent = rights.find(
    ({ type }) => apiGroupOf(type) === GROUP && !resources.some(({ name }) => name === type.plural),
  );
  if (absent) return { broken: 'crds', detail: `${absent.type.plural}.${GROUP} is not served` };

  const { status } = await kube.request<{ status: { resourceRules: Rule[] } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews',
    body: { spec: { namespace: SYSTEM_NAMESPACE } },
  });
  const covers = (granted: string[] | undefined, [wanted]: string[]) =>
    granted?.some((each) => each === '*' || each === wanted);
  const missing = rulesFor(rights).flatMap(({ apiGroups, resources, verbs, resourceNames }) =>
    verbs
      .filter(
        (verb) =>
          !status.resourceRules.some(
            (rule) =>
              (!rule.resourceNames || resourceNames?.every((name) => rule.resourceNames?.includes(name))) &&
              covers(rule.apiGroups, apiGroups) &&
              covers(rule.resources, resources) &&
              covers(rule.verbs, [verb]),
          ),
      )
      .map((verb) => `${verb} ${resources.join()}`),
  );
  return missing.length > 0
    ? {
        broken: 'rights',
        detail: `it may not ${missing.slice(0, 5).join(', ')}${missing.length > 5 ? ' and more' : ''}`,
      }
    : {};
}
