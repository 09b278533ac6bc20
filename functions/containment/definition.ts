import { CHECK_PERMISSIONS } from '../../shared/checks/access.js';
import { applicationSets } from '../../shared/gitops/application-set.js';
import { SOURCE_TYPES } from '../../shared/gitops/flux.js';
import { SYNC_TYPES } from '../../shared/gitops/tools.js';
import {
  autoscalers,
  configMaps,
  cronJobs,
  events,
  jobs,
  namespaces,
  networkPolicies,
  nodes,
  pods,
} from '../../shared/kube/builtins.js';
import { defineCapability, LONG_HOLDS } from '../../shared/sdk/core.js';
import { DRAIN_PERMISSIONS } from '../../shared/workloads/drain.js';
import { WORKLOAD_TYPES } from '../../shared/workloads/workload.js';
import { PREFIXES } from './prefixes.js';
import { failedContainment } from './run/alert.js';
import { runbookRuns } from './run/kind.js';
import { runbooks } from './runbook/kind.js';

export { PREFIXES } from './prefixes.js';
export {
  hasEnded,
  objectionToResolving,
  runbookOf,
  type RunbookRun,
  runbookRuns,
  runNameOf,
  type RunStatus,
  START_WITHIN,
} from './run/kind.js';
export { type Runbook, runbooks } from './runbook/kind.js';
export type { Parameter } from './runbook/parameters.js';

const TARGET_TYPES = [...WORKLOAD_TYPES, configMaps, cronJobs, nodes];

export const containmentCapability = defineCapability({
  name: 'containment',
  description: 'Runs runbooks when alarms fire, on schedules and on request, and undoes them.',
  enabledByDefault: true,
  timeoutSeconds: 60,
  memoryMiB: 1024,
  kinds: [runbooks, runbookRuns],
  reads: TARGET_TYPES,
  eventSources: ['alarms', 'alerts'],
  alerts: [failedContainment, LONG_HOLDS],
  monitoring: ['prometheus', 'alertmanager'],
  endpoints: ['monitoring', 'lambda'],
  kubePermissions: [
    { type: runbookRuns, verbs: ['create', 'patch', 'delete'] },
    ...TARGET_TYPES.map((type) => ({ type, verbs: ['patch'] })),
    ...[...SYNC_TYPES, applicationSets, ...SOURCE_TYPES].map((type) => ({ type, verbs: ['get', 'patch'] })),
    { type: configMaps, verbs: ['create'] },
    { type: namespaces, verbs: ['get', 'list'] },
    { type: autoscalers, verbs: ['get', 'list', 'patch'] },
    { type: jobs, verbs: ['get', 'create'] },
    { type: networkPolicies, verbs: ['get', 'list', 'create', 'delete'] },
    { type: pods, verbs: ['get', 'list', 'patch', 'delete'] },
    { type: pods, subresource: 'log', verbs: ['get'] },
    ...DRAIN_PERMISSIONS,
    { type: events, verbs: ['list'] },
  ],
  awsPermissions: [
    ...CHECK_PERMISSIONS,
    { actions: ['cloudwatch:ListAlarmMuteRules'], on: 'everything' },
    {
      actions: [
        'lambda:ListTags',
        'lambda:GetFunctionConcurrency',
        'lambda:PutFunctionConcurrency',
        'lambda:DeleteFunctionConcurrency',
      ],
      on: { anyOf: 'functions' },
    },
    { actions: ['aps:ListAlertManagerAlerts'], on: { workspacesOf: 'alertmanager' } },
    ...Object.values(PREFIXES).map((objectsUnder) => ({
      actions: ['s3:GetObject', 's3:PutObject'],
      on: { objectsUnder },
    })),
    { actions: ['s3:ListBucket'], on: 'bucket' },
    { actions: ['kms:Decrypt', 'kms:GenerateDataKey'], on: { keyVia: 's3' } },
  ],
  apiPermissions: [
    { actions: ['s3:GetObject'], on: { objectsUnder: PREFIXES.evidence } },
    { actions: ['s3:ListBucket'], on: 'bucket' },
    { actions: ['kms:Decrypt'], on: { keyVia: 's3' } },
  ],
});
