import type { Pod } from '../../../shared/kube/builtins.js';
import { amountsOf, MIB, roundUp } from '../../../shared/kube/quantity.js';
import { lastingContainers } from '../../../shared/kube/scheduling.js';
import { DAY } from '../../../shared/time/duration.js';
import { containerStatusesOf } from '../../../shared/workloads/containers.js';
import { DAYS_KEPT } from '../recommender/history.js';

const REMEMBERED_FOR = DAYS_KEPT * DAY;

export interface Kill {
  pod: string;
  container: string;
  /** By the node's clock. */
  at: string;
  /** The memory that it had, as far as that is known. */
  had?: number;
}

export interface Kills {
  /** When the newest one was that has been counted. */
  last: string;
  /** The worst of each container. `seenAt` is in epoch milliseconds. */
  needs: { container: string; at: string; needed: number; seenAt: number }[];
  /** When, in the last day, a kill has shown a greater need than any before. */
  rises: number[];
}

/** The OOM kills that these pods still show. */
export const killsIn = (pods: Pod[]): Kill[] =>
  pods.flatMap((pod) =>
    containerStatusesOf(pod).flatMap(({ name, state, lastState, resources }) => {
      const end = [state?.terminated, lastState?.terminated].find((each) => each?.reason === 'OOMKilled');
      const container = lastingContainers(pod.spec).find((each) => each.name === name);
      if (!end || !container) return [];
      const { requests, limits } = resources ?? container.resources ?? {};
      const had = amountsOf({ ...requests, ...limits }).memory;
      return [{ pod: pod.metadata.name, container: name, at: String(end.finishedAt ?? ''), had }];
    }),
  );

/** Each counts once: a pod that is resized in place goes on showing a kill at the size before. */
export function withKills(known: Kills | undefined, observed: Kill[], now: Date): Kills {
  const since = known?.last ?? new Date(now.getTime() - REMEMBERED_FOR).toISOString();
  const fresh = observed.filter(({ at }) => at > since);
  const all = [
    ...(known?.needs ?? []).filter(({ seenAt }) => seenAt > now.getTime() - REMEMBERED_FOR),
    ...fresh.map(({ container, at, had = 0 }) => {
      // What it wanted is unknown, and more than it had.
      const needed = roundUp(Math.max(had * 1.2, had + 100 * MIB), MIB);
      return { container, at, needed, seenAt: now.getTime() };
    }),
  ].sort((a, b) => a.needed - b.needed);
  const needs = [...new Map(all.map((each) => [each.container, each])).values()];
  const before = (container: string) => known?.needs.find((each) => each.container === container)?.needed ?? 0;
  const hasRisen = needs.some(({ container, needed }) => needed > before(container));
  return {
    rises: [...(known?.rises ?? []).filter((at) => at > now.getTime() - DAY), ...(hasRisen ? [now.getTime()] : [])],
    last: [known?.last ?? '', ...observed.map(({ at }) => at)].sort().at(-1) ?? '',
    needs,
  };
}
