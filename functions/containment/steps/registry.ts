import { recovers } from '../../../shared/checks/judge.js';
import { endSync, holdSticks, holdSync } from '../../../shared/gitops/steps.js';
import type { Registry } from '../../../shared/sdk/core.js';
import { evictPods, nodeIsDrained } from '../../../shared/workloads/drain.js';
import { restartWorkload, workloadIsBack } from '../../../shared/workloads/restart.js';
import { relabelPod, setDenyPolicy } from './isolate.js';
import { isCutOff } from './isolation-gaps.js';
import { createJob, jobEnds } from './job.js';
import { notify } from './notify.js';
import { canRoll } from './restart.js';
import { deleteStuckPod, restoreConfigMap, restoreTemplate } from './rollback.js';
import { setFields } from './set-fields.js';
import { setConcurrency } from './throttle.js';
import { alertClears } from './verify.js';

/** The actions and checks that a run's plan can use. */
export const REGISTRY: Registry = {
  actions: [
    restartWorkload,
    holdSync,
    endSync,
    evictPods,
    createJob,
    restoreTemplate,
    restoreConfigMap,
    deleteStuckPod,
    setDenyPolicy,
    relabelPod,
    setFields,
    setConcurrency,
    notify,
  ],
  checks: [workloadIsBack, holdSticks, nodeIsDrained, jobEnds, recovers, canRoll, isCutOff, alertClears],
};
