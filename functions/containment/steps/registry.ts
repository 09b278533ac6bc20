import { recovers } from '../../../shared/checks/judge.js';
import { type ActionRegistry, combineRegistries } from '../../../shared/engine/plans/plan.js';
import { holdRegistry } from '../../../shared/gitops/hold.js';
import { drainRegistry } from '../../../shared/workloads/drain.js';
import { restartRegistry } from '../../../shared/workloads/restart.js';
import type { Ports } from '../ports.js';
import { isolateActions } from './isolate.js';
import { isCutOff } from './isolation-gaps.js';
import { jobRegistry } from './job.js';
import { sendNotice } from './notify.js';
import { canRoll } from './restart.js';
import { rollbackActions } from './rollback.js';
import { setFields } from './settings.js';
import { setConcurrency } from './throttle.js';

export const registryWith = ({ archive, functions, cloudWatch }: Ports): ActionRegistry =>
  combineRegistries(restartRegistry, holdRegistry, drainRegistry, jobRegistry, {
    actions: {
      ...rollbackActions(archive),
      ...isolateActions,
      setFields,
      setConcurrency: setConcurrency(functions),
      notify: sendNotice,
    },
    checks: { recovers: recovers(cloudWatch), canRoll, isCutOff },
  });
