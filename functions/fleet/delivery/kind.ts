import * as z from 'zod';
import { commonSpec } from '../../../shared/engine/fields.js';
import { defineKind, type ResourceOf } from '../../../shared/engine/kind.js';
import { guardrailsSchema } from '../../../shared/engine/plans/guardrail-fields.js';
import { planStatusSchema } from '../../../shared/engine/plans/report.js';

const spec = z.object({
  guardrails: guardrailsSchema.optional().describe('Limits on giving this cluster a new revision.'),
  ...commonSpec,
});

const status = z.object({
  order: z.string().optional().describe('Which instruction of the hub this status answers.'),
  revision: z.string().optional().describe('The revision that it applies.'),
  lastGood: z.string().optional().describe('The last that passed in this cluster.'),
  phase: z
    .enum(['Waiting', 'Applying', 'Soaking', 'Current', 'Drifted', 'Degraded', 'Failed'])
    .optional()
    .describe('Current, Drifted and Degraded come after the revision has passed.'),
  objects: z.int().optional().describe('How many it has applied.'),
  left: z
    .array(z.string())
    .optional()
    .describe('What a failed revision brought in, and is never deleted. It is as that made it.'),
  plan: planStatusSchema.optional().describe('The plan that is open, or else the last.'),
});

export const fleetDeliveries = defineKind({
  kind: 'FleetDelivery',
  plural: 'fleetdeliveries',
  shortName: 'odelivery',
  namespaced: true,
  workingReasons: ['Waiting', 'Applying', 'Soaking'],
  description: "One cluster's part in the FleetRollout of the same name. Outrigger makes it; you may suspend it.",
  spec,
  status,
  isRecord: true,
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Revision', jsonPath: '.status.revision' },
  ],
});

export type FleetDelivery = ResourceOf<typeof fleetDeliveries>;
export type DeliveryStatus = z.infer<typeof status>;
export type Phase = NonNullable<DeliveryStatus['phase']>;
