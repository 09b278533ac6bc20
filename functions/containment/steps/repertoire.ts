import { recovers } from '../../../shared/checks/judge.js';
import { type Repertoire, repertoireOf } from '../../../shared/engine/plans/plan.js';
import { holdRepertoire } from '../../../shared/gitops/hold.js';
import { drainRepertoire } from '../../../shared/workloads/drain.js';
import { restartRepertoire } from '../../../shared/workloads/restart.js';
import type { Ports } from '../ports.js';
import { isolateActions } from './isolate.js';
import { isCutOff } from './isolation-gaps.js';
import { jobRepertoire } from './job.js';
import { sendNotice } from './notify.js';
import { canRoll } from './restart.js';
import { rollbackActions } from './rollback.js';
import { setFields } from './settings.js';
import { setConcurrency } from './throttle.js';

export const repertoireWith = ({ archive, functions, cloudWatch }: Ports): Repertoire =>
  repertoireOf(restartRepertoire, holdRepertoire, drainRepertoire, jobRepertoire, {
    actions: {
      ...rollbackActions(archive),
      ...isolateActions,
      setFields,
      setConcurrency: setConcurrency(functions),
      notify: sendNotice,
    },
    checks: { recovers: recovers(cloudWatch), canRoll, isCutOff },
  });
