import * as z from 'zod';
import { addressOf, done, reason } from '../../../shared/api/fields.js';
import { route } from '../../../shared/api/route.js';
import { evidenceSchema } from '../run/evidence-format.js';

export const routes = {
  run: route(
    'operate',
    'Run a Runbook',
    z.strictObject({
      ...addressOf('Runbook'),
      parameters: z
        .record(z.string().max(32), z.string())
        .optional()
        .describe("The values of the Runbook's parameters, as text."),
      dryRun: z.boolean().optional(),
      reason,
    }),
    done.extend({ run: z.string().describe('The name that the RunbookRun will have.') }),
  ),
  undo: route('operate', 'Undo what a run did', z.strictObject({ ...addressOf('RunbookRun'), reason }), done),
  resolve: route(
    'operate',
    "Release a run's holds, and keep its other changes",
    z.strictObject({ ...addressOf('RunbookRun'), reason }),
    done,
  ),
  evidence: route(
    'evidence',
    'The logs, Events and pods that a run saved before its first step',
    z.strictObject({ ...addressOf('RunbookRun'), reason }),
    evidenceSchema,
  ),
};
