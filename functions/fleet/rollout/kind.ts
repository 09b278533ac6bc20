import * as z from 'zod';
import { checkSchema } from '../../../shared/checks/fields.js';
import {
  commonSpec,
  duration,
  labelSelector,
  matching,
  namespaceName,
  objectName,
  scalar,
  validated,
} from '../../../shared/engine/fields.js';
import { defineKind, type ResourceOf } from '../../../shared/engine/kind.js';
import { guardrailsSchema } from '../../../shared/engine/plans/guardrail-fields.js';
import { planStatusSchema } from '../../../shared/engine/plans/report.js';
import { CLUSTER_LABEL, MANIFESTS_PREFIX } from '../names.js';

export const DEFAULTS = { maxParallel: 10, timeout: '5m', drift: 'Correct', namespace: 'default' } as const;

const clusters = () =>
  labelSelector()
    .optional()
    .describe(`By the labels in their settings. Each also has ${CLUSTER_LABEL}, with its alias. Default all.`);

const SOURCES = ['manifests', 's3', 'parameterPath'];

const source = validated(
  z
    .object({
      manifests: z
        .union([z.string(), z.array(z.unknown())])
        .meta({ 'x-kubernetes-preserve-unknown-fields': true })
        .optional()
        .describe('A list of objects, or YAML as text.'),
      s3: z
        .object({
          key: matching(
            new RegExp(`^${MANIFESTS_PREFIX}[!-~]*[^/ ]$`),
            512,
            `must name one file under ${MANIFESTS_PREFIX}, such as ${MANIFESTS_PREFIX}shop.yaml`,
          ).describe("A file of YAML or JSON in the deployment's bucket."),
        })
        .optional()
        .describe('Where CI puts the manifests.'),
      parameterPath: matching(/^(\/[-\w.]+)+\/?$/, 512, 'must be a path such as /flags/shop')
        .optional()
        .describe('Each parameter under it, in Parameter Store, becomes a key of configMap.'),
      configMap: z
        .object({ namespace: namespaceName().describe('It must exist.'), name: objectName().describe('Its name.') })
        .optional()
        .describe('Where the parameters go.'),
    })
    .refine(
      (given) => SOURCES.filter((field) => field in given).length === 1,
      `set exactly one of ${SOURCES.join(', ')}`,
    )
    // CEL cannot see a field that takes two types.
    .meta({ oneOf: SOURCES.map((field) => ({ required: [field] })) }),
  { rule: 'has(self.parameterPath) == has(self.configMap)', message: 'set parameterPath and configMap together' },
);

const wave = z.object({
  clusters: clusters(),
  approval: z.enum(['Required', 'None']).optional().describe('Whether it waits for "outrigger approve". Default None.'),
  maxParallel: z
    .int()
    .min(1)
    .max(100)
    .optional()
    .describe(`How many clusters may be changing at once. Default ${DEFAULTS.maxParallel}.`),
  soak: duration('0s').optional().describe('How long each cluster must then stay healthy. Default 0s.'),
  checks: z.array(checkSchema).max(8).optional().describe('What must also hold in each cluster until then.'),
});

const values = z.object({
  clusters: clusters(),
  set: z.record(z.string(), scalar()).meta({ maxProperties: 64 }).describe('Each fills ${values.NAME}.'),
});

const spec = z.object({
  source: source.describe('What to apply. Any change of it is a new revision.'),
  waves: z.array(wave).min(1).max(10).describe('In order. A cluster is in the first that selects it.'),
  values: z.array(values).max(128).optional().describe('For the manifests. A later entry overrides an earlier one.'),
  namespace: namespaceName().optional().describe(`For objects that name none. Default ${DEFAULTS.namespace}.`),
  timeout: duration('1m')
    .optional()
    .describe(`How long a cluster may take to become healthy. Default ${DEFAULTS.timeout}.`),
  drift: z
    .enum(['Correct', 'Report'])
    .optional()
    .describe(`What to do when someone changes or deletes an object. Default ${DEFAULTS.drift}.`),
  prune: z.boolean().optional().describe('Whether to delete what has left the source. Default true.'),
  adopt: z.boolean().optional().describe('Take over objects that exist already. Those are never deleted.'),
  guardrails: guardrailsSchema.optional().describe('Limits on beginning each wave.'),
  ...commonSpec,
});

const status = z.object({
  revision: z.string().optional().describe('A digest of the source and the values.'),
  lastGood: z.string().optional().describe('The last revision that passed every wave.'),
  phase: z.enum(['Waiting', 'Progressing', 'Complete', 'Failed']).optional().describe('Of that revision.'),
  progress: z.string().optional().describe('How many clusters have passed it, out of how many.'),
  clusters: z
    .array(
      z.object({
        name: z.string().describe('Its alias.'),
        wave: z.int().describe('From 1.'),
        revision: z.string().optional().describe('What it has been given.'),
        state: z.string().describe("Pending, Offline, or its FleetDelivery's phase."),
        message: z.string().optional().describe('What is wrong, or waited for.'),
      }),
    )
    .optional()
    .describe('Each that a wave selects.'),
  plan: planStatusSchema.optional().describe('The plan that is open, or else the last.'),
});

export const fleetRollouts = defineKind({
  kind: 'FleetRollout',
  plural: 'fleetrollouts',
  shortName: 'ofleet',
  namespaced: true,
  description: 'Applies manifests or flags to many clusters, in waves. Deleting it leaves them where they are.',
  spec,
  status,
  cleansUp: true,
  workingReasons: ['Waiting', 'Progressing', 'CatchingUp'],
  maxNameLength: 63, // it is a label's value
  columns: [
    { name: 'Phase', jsonPath: '.status.phase' },
    { name: 'Clusters', jsonPath: '.status.progress' },
    { name: 'Revision', jsonPath: '.status.revision', wide: true },
  ],
});

export type FleetRollout = ResourceOf<typeof fleetRollouts>;
export type RolloutStatus = z.infer<typeof status>;
