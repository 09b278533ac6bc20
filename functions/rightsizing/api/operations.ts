import { type Operation, resourceAt, statusIn } from '../../../shared/api/context.js';
import { knowledgeFor } from '../../../shared/api/knowledge.js';
import { pageOf, recordsIn } from '../../../shared/api/paging.js';
import { resourceView } from '../../../shared/api/resource-view.js';
import { amountsOf } from '../../../shared/kube/quantity.js';
import type { ObjectRecord } from '../../../shared/sdk/core.js';
import { DAY } from '../../../shared/time/duration.js';
import { rightsizingCapability } from '../definition.js';
import { rightsizers } from '../kind.js';
import { type Series, SLOT } from '../recommender/history.js';
import { workloadStateSchema } from '../workload/state.js';
import type { routes, SavingView } from './routes.js';

/** A selector has rows only in an observed cluster. Elsewhere, each of its workloads has a Rightsizer of its own. */
function savingViews(cluster: string, record: ObjectRecord): SavingView[] | undefined {
  const view = resourceView(cluster, record);
  if (!view) return undefined;
  const { target, present, recommended, confidence, monthlyUSD, savingUSD, patch, helmValues, workloads } = statusIn(
    rightsizers,
    record,
  );
  const { namespace = '', name, reason } = view;
  const common = { cluster, namespace, name, state: record.state?.plans?.run?.state.reason ?? reason };
  if (!target) return workloads?.map((advice) => ({ ...common, ...advice }));
  return [{ ...common, target, present, recommended, confidence, monthlyUSD, savingUSD, patch, helmValues }];
}

export const savings: Operation<typeof routes.savings> = async ({ cluster, namespace, limit, cursor }, call) => {
  const prefix = `${rightsizers.kind}/${namespace ? `${namespace}/` : ''}`;
  const records = recordsIn({ cluster, capability: rightsizingCapability.name, prefix, cursor }, call);
  const page = await pageOf(records, limit, (found) => savingViews(found.cluster, found.record));
  return { ...(await knowledgeFor(cluster, call)), ...page, items: page.items.flat() };
};

const plotOf = (series: Series | undefined, request: number | undefined, recommended: number | undefined) => ({
  request,
  recommended,
  recent: series?.recent ?? [],
  recentFrom: series && new Date((series.until + 1 - series.recent.length) * SLOT).toISOString(),
  days: (series?.days ?? []).map(({ day, peak, mean }) => ({ day: new Date(day * DAY).toISOString(), peak, mean })),
});

/** Only a workload's Rightsizer has these fields. The others have nothing to plot. */
const plottedState = workloadStateSchema.pick({ usage: true, size: true });
export const usage: Operation<typeof routes.usage> = async (address, call) => {
  const { state, status } = await resourceAt(rightsizers, address, call);
  const { usage, size = [] } = plottedState.parse(state.memo ?? {});
  const advice = status.containers ?? [];
  const containers = (usage?.containers ?? []).map(({ name, history }) => {
    const requests = size.find((each) => each.name === name)?.requests ?? {};
    const advised = amountsOf(advice.find((each) => each.name === name)?.requests);
    return {
      name,
      cpu: plotOf(history.cpu, requests.cpu, advised.cpu),
      memory: plotOf(history.memory, requests.memory, advised.memory),
    };
  });
  return { containers };
};
