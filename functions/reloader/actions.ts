import { deployments } from '../../shared/kube/builtins.js';
import { defineObjectAction, type Op, patchObject, typeAmong } from '../../shared/sdk/core.js';
import { timestamp } from '../../shared/time/clock.js';
import { type Mark, MARKING, templateWith } from '../../shared/workloads/restart.js';
import type { Workload } from '../../shared/workloads/types.js';
import { WORKLOAD_TYPES } from '../../shared/workloads/workload.js';
import { PAUSED_AT } from './annotations.js';

/** The changes of a whole pause period then go out in one rollout. */
export const restartAfterPause = defineObjectAction<Mark, Workload>({
  ...MARKING,
  name: 'restartAfterPause',
  changes: ({ spec }, mark, { now }) => ({
    // A Deployment that its owner has paused is not Outrigger's to resume.
    metadata: spec.paused ? undefined : { annotations: { [PAUSED_AT]: timestamp(now) } },
    spec: { paused: true, template: templateWith(mark) },
  }),
});

export const resume = (deployment: Workload): Op =>
  patchObject(
    deployments,
    deployment,
    { metadata: { annotations: { [PAUSED_AT]: null } }, spec: { paused: null } },
    {
      action: 'resumeDeployment',
      impact: 'compensating',
      description: `Resumed Deployment ${deployment.metadata.name} after its pause period.`,
    },
  );

export const recordBaseline = (workload: Workload, patch: Record<string, unknown>): Op =>
  patchObject(typeAmong(WORKLOAD_TYPES, workload.kind), workload, patch, {
    action: 'recordBaseline',
    description: `Recorded on ${workload.kind} ${workload.metadata.name} which configuration its pods have.`,
  });
