import type { KubeObject, ResourceType } from '../../../shared/kube/objects.js';
import type { Alarm } from '../../../shared/monitoring/cloudwatch.js';
import { filled } from '../../../shared/references.js';
import {
  type CheckRef,
  type ClusterEntry,
  type PlanStep,
  type Reader,
  type Target,
  typeAmong,
  type Why,
} from '../../../shared/sdk/core.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import type { ReadClients } from '../clients.js';
import type { RunCause } from '../run/kind.js';
import type { Scope } from '../runbook/kind.js';
import type { Values } from '../runbook/parameters.js';
import type { WorkloadRef } from './fields.js';

/** Thrown when a step cannot be resolved, for example because its target does not exist. */
export class StepError extends Error implements Why {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** What resolving a step needs. A Runbook resolves its steps too, to report in advance what would fail. */
export interface StepContext {
  cluster: ClusterEntry;
  /** The Runbook's namespace or, for a step with a target, the target's. */
  namespace: string;
  runbook: string;
  run: Target;
  /** Absent while the Runbook tries its steps. */
  cause?: RunCause;
  values: Values;
  scope?: Scope;
  clients: ReadClients;
  read: Reader;
  /** For a Runbook this is a tracked get, so that a change to a target triggers a reconcile. */
  get: Reader['getUntracked'];
  readAlarms: (names: string[]) => Promise<Map<string, Alarm>>;
}

/** One step of a Runbook, resolved to plan steps on specific objects. */
export interface ResolvedStep {
  steps: PlanStep[];
  /** The objects that the step changes, which a GitOps tool might revert. */
  changes?: KubeObject[];
  /** The objects to record evidence of. */
  subjects?: KubeObject[];
  warnings?: string[];
  /** Why the step would not have its full effect. It is still taken, since a partial effect is better than none. */
  limitations?: Why[];
  /** A check that fails the run if the step has not had its effect. */
  verification?: CheckRef;
  /** Why the step has nothing to do. */
  idle?: string;
}

export function nameFrom(field: string, { values }: StepContext, pattern = /^[a-z0-9][-.a-z0-9]{0,252}$/): string {
  const name = filled(field, values);
  if (!pattern.test(name))
    throw new StepError('InvalidParameter', `${field} is ${JSON.stringify(name)}, which is not a name.`);
  return name;
}

export function countFrom(field: number | string, { values }: StepContext): number {
  const text = filled(String(field), values);
  if (!/^\d{1,9}$/.test(text))
    throw new StepError('InvalidParameter', `${field} is ${JSON.stringify(text)}, which is not a count.`);
  return Number(text);
}

export async function getExisting<T extends KubeObject>(
  type: ResourceType<T>,
  field: string,
  context: StepContext,
): Promise<T> {
  const name = nameFrom(field, context);
  const object = await context.get(type, { namespace: context.namespace, name });
  if (object && !object.metadata.deletionTimestamp) return object;
  const where = type.namespaced ? ` in namespace ${context.namespace}` : '';
  throw new StepError('TargetNotFound', `${type.kind} ${name} does not exist${where}. Create it, or correct the name.`);
}

export const workloadAt = ({ kind, name }: WorkloadRef, context: StepContext): Promise<Workload> =>
  getExisting(typeAmong(WORKLOAD_TYPES, kind), name, context);
