import type {
  V1Container,
  V1NodeSelectorRequirement,
  V1PodCondition,
  V1PodSpec,
  V1Taint,
} from '@kubernetes/client-node';
import type { Node, Pod } from './builtins.js';
import { type Amounts, amountsOf, combine } from './quantity.js';
import { selects } from './selectors.js';

// The part of the scheduler's judgement that can be made from one pod and one node.

const isSidecar = ({ restartPolicy }: V1Container): boolean => restartPolicy === 'Always';

/** Those that run for as long as the pod does. */
export const lastingContainers = ({ containers, initContainers = [] }: V1PodSpec): V1Container[] => [
  ...containers,
  ...initContainers.filter(isSidecar),
];

/** What a pod counts for, on a node and in a quota. */
export function totalOf(spec: V1PodSpec, part: 'requests' | 'limits'): Amounts {
  const of = ({ resources }: V1Container) => amountsOf({ ...resources?.limits, ...resources?.[part] });
  const inits = spec.initContainers ?? [];
  const starting = inits.map((each, index) => combine([each, ...inits.slice(0, index).filter(isSidecar)].map(of)));
  const containers = combine([combine(lastingContainers(spec).map(of)), ...starting], Math.max);
  return combine([{ ...containers, ...amountsOf(spec.resources?.[part]) }, amountsOf(spec.overhead), { pods: 1 }]);
}

export const allocatableOf = ({ status }: Node): Amounts => amountsOf(status?.allocatable);

/** The scheduler's own word that it has found no node. */
export const unscheduledOf = ({ status }: Pod): V1PodCondition | undefined =>
  status?.conditions?.find(({ type, status: value }) => type === 'PodScheduled' && value === 'False');

function meets(requirement: V1NodeSelectorRequirement, labels: Record<string, string>): boolean {
  const { key, operator, values = [] } = requirement;
  const difference = Number(labels[key]) - Number(values[0]);
  if (operator === 'Gt' || operator === 'Lt') return operator === 'Gt' ? difference > 0 : difference < 0;
  return selects({ matchExpressions: [requirement] }, labels);
}

const tolerates = ({ tolerations = [] }: V1PodSpec, taint: V1Taint): boolean =>
  taint.effect === 'PreferNoSchedule' ||
  tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!key || key === taint.key) &&
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );

/** By its selector, required affinity and tolerations. Room is another matter. */
export function mayRunOn(pod: V1PodSpec, { metadata: { name, labels = {} }, spec }: Node): boolean {
  const terms = pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  return (
    selects({ matchLabels: pod.nodeSelector }, labels) &&
    (spec?.taints ?? []).every((taint) => tolerates(pod, taint)) &&
    terms.some(
      ({ matchExpressions = [], matchFields = [] }) =>
        matchExpressions.every((each) => meets(each, labels)) &&
        matchFields.every((each) => meets(each, { 'metadata.name': name })),
    )
  );
}
