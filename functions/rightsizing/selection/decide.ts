import { sameJson } from '../../../shared/collections.js';
import { shortened } from '../../../shared/digest.js';
import { readyOf } from '../../../shared/engine/conditions.js';
import { type Finding, met, pending, stalled } from '../../../shared/engine/findings.js';
import type { Decision, ReconcileInput, Step } from '../../../shared/engine/reconciler.js';
import { controllerOf, keyOf } from '../../../shared/kube/objects.js';
import { sum } from '../../../shared/statistics.js';
import { after } from '../../../shared/time/clock.js';
import { MINUTE } from '../../../shared/time/duration.js';
import type { Workload } from '../../../shared/workloads/types.js';
import type { Rightsizer, RightsizerSpec, RightsizerStatus } from '../kind.js';
import { effectOf, toCents } from '../money.js';

// A selector makes a Rightsizer for each workload, so that each has a history, a plan and an approval of its own.

const MAX_WORKLOADS = 200;
const FINDS_NEW_WORKLOADS_EVERY = 5 * MINUTE;

export interface SelectionObservation {
  workloads: Workload[];
  /** All in the namespace. */
  rightsizers: Rightsizer[];
}

export type MemberStep = Step &
  (
    | { action: 'putRightsizer'; name: string; spec: RightsizerSpec; present?: Rightsizer }
    | { action: 'deleteRightsizer'; present: Rightsizer }
  );

export const isMemberOf = (parent: Rightsizer, each: Rightsizer): boolean =>
  controllerOf(each)?.uid === parent.metadata.uid;

const nameFor = (parent: string, { kind, metadata }: Workload): string =>
  shortened(`${parent}.${kind.toLowerCase()}.${metadata.name}`, 253);

const specFor = ({ spec }: Rightsizer, { kind, metadata: { name } }: Workload): RightsizerSpec => ({
  ...spec,
  selector: undefined,
  targetRef: { kind: kind as 'Deployment', name },
  replicas: kind === 'DaemonSet' ? undefined : spec.replicas,
});

function findingOn(members: Rightsizer[], saving: number): Finding {
  const readiness = members.map(({ metadata, status }) => ({
    name: metadata.name,
    ready: status?.observedGeneration === metadata.generation ? readyOf(status?.conditions) : undefined,
    isStalled: status?.conditions?.some(({ type }) => type === 'Stalled'),
  }));
  const unready = readiness.filter(({ ready }) => ready?.status !== 'True');
  const worst = unready.find(({ isStalled }) => isStalled) ?? unready[0];
  if (!worst)
    return met('Sized', {
      reason: 'Selected',
      message: `It has ${members.length} workloads. The advice ${effectOf(saving)}.`,
    });
  const message = `${unready.length} of its ${members.length} Rightsizers are not Ready. ${worst.name}: ${worst.ready?.message ?? 'It has no status yet.'}`;
  return (worst.isStalled ? stalled : pending)('Sized', { reason: 'MemberNotReady', message });
}

export function decideSelection({
  resource,
  observed,
  now,
}: ReconcileInput<Rightsizer, SelectionObservation>): Decision<RightsizerStatus, MemberStep> {
  const { namespace, name: parent } = resource.metadata;
  const members = observed.rightsizers.filter((each) => isMemberOf(resource, each));
  const isOn = ({ spec: { targetRef } }: Rightsizer, { kind, metadata }: Workload) =>
    targetRef?.kind === kind && targetRef.name === metadata.name;
  // One that was written for the workload goes before any selector's. Among selectors, the first keeps it.
  const isTaken = (workload: Workload) =>
    observed.rightsizers.some(
      (each) =>
        isOn(each, workload) &&
        !members.includes(each) &&
        (!controllerOf(each) || !members.some((own) => isOn(own, workload))),
    );
  const workloads = observed.workloads.filter((each) => !isTaken(each));
  if (workloads.length > MAX_WORKLOADS) {
    const message = `It selects ${workloads.length} workloads, and can have ${MAX_WORKLOADS}. Narrow the selector.`;
    return {
      findings: [stalled('Sized', { reason: 'TooManyWorkloads', message })],
      wakeAt: after(now, FINDS_NEW_WORKLOADS_EVERY),
    };
  }

  const about = (name: string) => ({ target: keyOf({ kind: resource.kind, namespace, name }) });
  const puts = workloads.flatMap((workload): MemberStep[] => {
    const [name, spec] = [nameFor(parent, workload), specFor(resource, workload)];
    const present = members.find(({ metadata }) => metadata.name === name);
    if (sameJson(present?.spec, spec)) return [];
    const message = `${present ? 'Updated' : 'Created'} the Rightsizer ${name}.`;
    // An edit reaches those that are there whatever holds this one back, since the edit may be what suspends them.
    return [
      {
        ...about(name),
        action: 'putRightsizer',
        reason: 'MemberPut',
        message,
        name,
        spec,
        present,
        isCompensating: Boolean(present),
      },
    ];
  });
  const deletions = members
    .filter((each) => !each.metadata.deletionTimestamp && !workloads.some((workload) => isOn(each, workload)))
    .map((present): MemberStep => {
      const message = `Deleted the Rightsizer ${present.metadata.name}, whose workload is no longer selected.`;
      return { ...about(present.metadata.name), action: 'deleteRightsizer', reason: 'MemberDeleted', message, present };
    });

  const total = (field: 'monthlyUSD' | 'savingUSD') => toCents(sum(members.map(({ status }) => status?.[field] ?? 0)));
  return {
    findings: [findingOn(members, total('savingUSD'))],
    status: { monthlyUSD: total('monthlyUSD'), savingUSD: total('savingUSD') },
    steps: [...puts, ...deletions],
    wakeAt: after(now, FINDS_NEW_WORKLOADS_EVERY),
  };
}
