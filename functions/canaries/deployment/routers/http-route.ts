import * as z from 'zod';
import { sameJson } from '../../../../shared/collections.js';
import { jsonAs } from '../../../../shared/json.js';
import { sum } from '../../../../shared/statistics.js';
import { patching } from '../writes.js';
import { backendRules, weightOf } from './route-weights.js';
import { missingRoute, type Router, shiftWords, unfitRoute, unrelatedRoute, type Where } from './router.js';
import { type HttpRoute, httpRoutes, ORIGINAL } from './types.js';

/** The owner's weights of each rule. */
const originalsSchema = z.array(z.array(z.number()));

/** Only a parent that has answered before is waited for, since a controller need not write a status at all. */
const acceptancesOf = ({ spec, status }: HttpRoute) =>
  (status?.parents ?? [])
    .filter(({ parentRef }) => spec.parentRefs?.some(({ name }) => name === parentRef.name))
    .flatMap(({ parentRef, conditions = [] }) =>
      conditions.filter(({ type }) => type === 'Accepted').map((each) => ({ parent: parentRef.name, ...each })),
    );

function lagOf(route: HttpRoute): string | undefined {
  const { name, generation = 0 } = route.metadata;
  const behind = acceptancesOf(route).find(({ observedGeneration = Infinity }) => observedGeneration < generation);
  return behind && `${behind.parent} to take up HTTPRoute ${name}`;
}

function rejectionOf(route: HttpRoute): string | undefined {
  const failed = acceptancesOf(route).find(({ status }) => status === 'False');
  return (
    failed &&
    `${failed.parent} to accept HTTPRoute ${route.metadata.name}${failed.message ? ` (${failed.message})` : ''}`
  );
}

export async function observeHttpRoute(name: string, where: Where): Promise<Router> {
  const { kind } = httpRoutes;
  const route = await where.read.peek(httpRoutes, { namespace: where.namespace, name });
  if (!route) return missingRoute(kind, name);
  const { isOwn, isTwin, plain, split, canSplit, isReversible } = backendRules(where.namespace, where.backends);
  const { rules = [] } = route.spec;
  const refs = rules.flatMap(({ backendRefs = [] }) => backendRefs);
  const [toStable = 0, toCanary = 0] = [isOwn, isTwin].map((is) => sum(refs.filter((ref) => is(ref)).map(weightOf)));
  const weight = refs.some(isTwin) ? Math.ceil((100 * toCanary) / (toStable + toCanary || 1)) : undefined;
  const recorded = route.metadata.annotations?.[ORIGINAL];
  const originals = jsonAs(originalsSchema, recorded) ?? [];
  // A rule's own record comes first. The others are for a rule that has moved in the list.
  const plainRules = rules.map(({ backendRefs = [] }, index) =>
    plain(backendRefs, [originals[index] ?? [], ...originals]),
  );
  const isFit = plainRules.every(canSplit);
  const rejection = rejectionOf(route);
  return {
    ...{ kind, weight, lag: lagOf(route) },
    unserved: { canary: rejection ? { waitsFor: rejection, isSure: true } : undefined },
    refusal: !refs.some(isOwn)
      ? unrelatedRoute(kind, name, where)
      : isFit
        ? undefined
        : unfitRoute(
            `HTTPRoute ${name} gives the Service too small a share to split with weights of at most 999. Give it at least a fifth of its rule's greatest weight.`,
          ),
    stepsTo(wanted) {
      const percent = isFit ? wanted : undefined;
      const next = rules.map((rule, index) => {
        const own = plainRules[index] ?? [];
        return { ...rule, backendRefs: rule.backendRefs && (percent === undefined ? own : split(own, percent)) };
      });
      const needsRecord = percent !== undefined && !plainRules.every(isReversible);
      const record = needsRecord ? JSON.stringify(plainRules.map((own) => own.map(weightOf))) : undefined;
      if (sameJson(next, rules) && record === recorded) return [];
      const metadata = record === recorded ? {} : { annotations: { [ORIGINAL]: record ?? null } };
      return [patching(httpRoutes, route, { metadata, spec: { rules: next } }, shiftWords(kind, name, weight, wanted))];
    },
  };
}
