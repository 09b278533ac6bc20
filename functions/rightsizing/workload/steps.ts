import { sameJson } from '../../../shared/collections.js';
import { objectAction, pinned, titleOf } from '../../../shared/engine/plans/object-action.js';
import type { ActionStep, PlanAction, PlanStep, Reading, Target } from '../../../shared/engine/plans/plan.js';
import { TOOLS } from '../../../shared/gitops/tools.js';
import { type Autoscaler, autoscalers, type Pod, pods } from '../../../shared/kube/builtins.js';
import type { KubeObject } from '../../../shared/kube/objects.js';
import { isBackCheck } from '../../../shared/workloads/restart.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { isReady, podsOf, WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import { holdFor } from './hold.js';
import {
  containersWith,
  describeResize,
  hasSize,
  isNear,
  partOf,
  type Size,
  sizeLike,
  sizeOf,
  stillInForce,
  takenBack,
} from './size.js';
import type { Resize } from './state.js';

interface SizeArgs {
  from: Size;
  to: Size;
  /** They have the size already, and are not to be replaced. */
  keepsPods: boolean;
}

function sizeSteps(step: Pick<ActionStep, 'action' | 'target'>, { from, to, keepsPods }: SizeArgs): ActionStep[] {
  const { target } = step;
  const title = titleOf(target);
  const how = keepsPods ? `Change the template of ${title}, keeping its pods` : `Roll out ${title}`;
  const change = { ...step, args: { from, to, keepsPods }, description: `${how}: ${describeResize(from, to)}` };
  if (keepsPods || target.kind !== 'StatefulSet') return [change];
  const description = `Replace the pods of ${title} that are broken at the size before`;
  return [
    change,
    { action: 'replaceBrokenPods', target, args: { from, to }, within: '5m', unconditional: true, description },
  ];
}

export function setSizeSteps(target: Target, args: SizeArgs): PlanStep[] {
  const step = { action: 'setSize', target, expect: args.from };
  return sizeSteps(step, args);
}

function sizePatch(workload: Workload, size: Size, keepsPods: boolean) {
  const { metadata, spec } = (keepsPods && holdFor(workload)) || {};
  return { metadata, spec: { ...spec, template: { spec: containersWith(workload.spec.template.spec, size) } } };
}

/** A sync that is told to ignore Outrigger's fields knows them by their manager. */
const unlessSynced = (_: unknown, object: KubeObject) =>
  TOOLS.some((tool) => tool.namedBy(object, '')) ? undefined : 'changed';

const setSize = objectAction<SizeArgs, Workload>({
  types: WORKLOAD_TYPES,
  valueOf: ({ spec }, { to }) => sizeLike(spec.template.spec, to),
  wanted: ({ to }) => to,
  changes: (workload, { to, keepsPods }) => sizePatch(workload, to, keepsPods),
  handsBack: unlessSynced,
  undo({ target, args: { from, to, keepsPods } }) {
    const step = { action: 'putSizeBack', target, unconditional: true };
    return [
      ...sizeSteps(step, { from: to, to: from, keepsPods }),
      ...(keepsPods ? [] : [{ verify: [isBackCheck(target)], within: '10m' }]),
    ];
  },
});

/** Resource by resource, so that fixing one by hand does not leave the others too small. */
const putSizeBack = objectAction<SizeArgs, Workload>({
  types: WORKLOAD_TYPES,
  valueOf: ({ spec }, { from, to }) => stillInForce(sizeOf(spec.template.spec), to, from),
  wanted: () => [],
  handsBack: unlessSynced,
  changes(workload, { from, to, keepsPods }) {
    const { spec } = workload.spec.template;
    return sizePatch(workload, takenBack(sizeOf(spec), to, from), keepsPods && hasSize(spec, from));
  },
});

/** A StatefulSet waits for ever for a broken pod to be Ready before it replaces it. */
const replaceBrokenPods: PlanAction<{ from: Size; to: Size }, Reading & { broken: Pod[] }> = {
  async read({ target, args: { from, to } }, read) {
    const workload = await pinned(WORKLOAD_TYPES, target, read);
    if (!workload) return undefined;
    const all = hasSize(workload.spec.template.spec, to) ? await podsOf(workload, read) : [];
    const broken = all.filter((pod) => !isReady(pod) && isNear(sizeLike(pod.spec, from), from));
    return { broken, value: broken.map(({ metadata }) => metadata.name) };
  },
  reached: (_, { value }) => (value as string[]).length === 0,
  async apply(_, { broken, value }, write) {
    for (const { metadata } of broken) await write.delete(pods, metadata);
    return value; // so that it looks again: the controller may have made them again from the template before
  },
};

/** The occasion keeps a count that comes round again from being taken for a change that someone keeps undoing. */
type ReplicaArgs = { replicas: number; occasion: string };

export const setReplicasStep = (target: Target, args: ReplicaArgs, from: number): ActionStep<ReplicaArgs> => ({
  action: 'setReplicas',
  target,
  args,
  expect: from,
  description: `Scale ${titleOf(target)} to ${args.replicas}`,
});

const setReplicas = objectAction<ReplicaArgs, Workload>({
  types: WORKLOAD_TYPES,
  valueOf: ({ spec }) => spec.replicas,
  wanted: ({ replicas }) => replicas,
  changes: (_, { replicas }) => ({ spec: { replicas } }),
  undo: ({ target, args }, before) => [setReplicasStep(target, { ...args, replicas: before as number }, args.replicas)],
});

interface MetricsArgs {
  metrics: Autoscaler['spec']['metrics'];
  /** The targets before were shares of these requests. */
  basis: { target: Target; size: Size };
}

export const setMetricsStep = (
  { target, from, to }: NonNullable<Resize['autoscaler']>,
  basis: MetricsArgs['basis'],
): ActionStep<MetricsArgs> => ({
  action: 'setMetrics',
  target,
  args: { metrics: to, basis },
  expect: from,
  description: `Give ${titleOf(target)} its present trigger points as amounts`,
});

const setMetrics = objectAction<MetricsArgs, Autoscaler>({
  types: [autoscalers],
  valueOf: ({ spec }) => spec.metrics,
  wanted: ({ metrics }) => metrics,
  changes: (_, { metrics }) => ({ spec: { metrics } }),
  handsBack: unlessSynced,
  undo: ({ target, args }, metrics) => [
    {
      action: 'putMetricsBack',
      target,
      args: { ...args, metrics },
      description: `Put the targets of ${titleOf(target)} back`,
    },
  ],
});

/** A share of another request would be another trigger point, so then the amounts stay. */
const putMetricsBack: typeof setMetrics = {
  ...setMetrics,
  async read(step, read) {
    const { target, size } = step.args.basis;
    const { spec } = (await pinned(WORKLOAD_TYPES, target, read))?.spec.template ?? {};
    const isBack = spec && size.every(({ name, requests }) => sameJson(partOf(sizeOf(spec), name).requests, requests));
    return isBack ? setMetrics.read(step, read) : undefined;
  },
};

export const workloadActions = { setSize, putSizeBack, replaceBrokenPods, setReplicas, setMetrics, putMetricsBack };
