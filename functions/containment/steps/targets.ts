import { sameJson } from '../../../shared/collections.js';
import { cronJobs, nodes, pods } from '../../../shared/kube/builtins.js';
import { type ObjectRef, refTo, type ResourceType } from '../../../shared/kube/objects.js';
import { filled, referencesIn } from '../../../shared/references.js';
import { typeAmong } from '../../../shared/sdk/core.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import type { Values } from '../runbook/parameters.js';
import type { RunbookStep } from './fields.js';

// What the steps of a Runbook name, and which of its parameters tell one target or incident from another.

/** A step's target as it is written. The name and the namespace may each be a parameter. */
export interface TargetField {
  type: ResourceType;
  name: string;
  namespace?: string;
}

export function targetFieldOf(step: RunbookStep): TargetField | undefined {
  const { isolate, suspendCronJob, drain } = step;
  const workload = (step.rollback ?? step.revertConfig ?? step.scale ?? step.restart ?? isolate)?.targetRef;
  if (workload) return { ...workload, type: typeAmong(WORKLOAD_TYPES, workload.kind) };
  if (isolate?.pod) return { type: pods, name: isolate.pod, namespace: isolate.namespace };
  if (suspendCronJob) return { ...suspendCronJob, type: cronJobs };
  return drain && { type: nodes, name: drain.node };
}

export const targetFieldsOf = (steps: RunbookStep[]): TargetField[] =>
  steps.flatMap((step) => targetFieldOf(step) ?? []);

/** The workloads that the steps may have to return to a healthy revision. */
export const rollbackFieldsOf = (steps: RunbookStep[]): TargetField[] =>
  targetFieldsOf(steps.filter(({ rollback, revertConfig }) => rollback ?? revertConfig));

const parametersIn = ({ name, namespace = '' }: TargetField): string[] => referencesIn(name + namespace);

export const hasParameters = (field: TargetField): boolean => parametersIn(field).length > 0;

/** `home` is the Runbook's namespace. */
export const namedBy = ({ type, name, namespace }: TargetField, values: Values, home = ''): ObjectRef =>
  refTo(type, { namespace: filled(namespace ?? home, values), name: filled(name, values) });

/** The parameters that a step refers to. Jobs and checks are left out, because $(name) has its own meaning in them. */
export const referencesOf = ({ job, verify, ...step }: RunbookStep): string[] =>
  job || verify ? [] : referencesIn(JSON.stringify(step));

const only = (names: string[], values: Values): Values =>
  Object.fromEntries(Object.entries(values).filter(([name]) => names.includes(name)));

/**
 * The values that decide what a run changes. A parameter that is only used in a notification, such as a pod's name,
 * does not make a second incident. A Job gets every parameter.
 */
export function incidentOf(steps: RunbookStep[], values: Values): Values {
  const changing = steps.filter((step) => targetFieldOf(step) ?? step.throttle);
  if (changing.length === 0 || steps.some(({ job }) => job)) return values;
  const [mentioned, deciding] = [steps.flatMap(referencesOf), changing.flatMap(referencesOf)];
  return only(
    Object.keys(values).filter((name) => deciding.includes(name) || !mentioned.includes(name)),
    values,
  );
}

export function haveSameTargets(steps: RunbookStep[], a: Values, b: Values): boolean {
  const functions = steps.flatMap(({ throttle }) => referencesIn(throttle?.functionName ?? ''));
  const names = [...targetFieldsOf(steps).flatMap(parametersIn), ...functions];
  return sameJson(only(names, a), only(names, b));
}
