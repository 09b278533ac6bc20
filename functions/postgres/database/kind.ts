import * as z from 'zod';
import {
  commonSpec,
  matching,
  namespaceName,
  objectName,
  unchanging,
  validated,
} from '../../../shared/engine/fields.js';
import { defineKind, type ResourceOf } from '../../../shared/engine/kind.js';
import { guardrailsSchema } from '../../../shared/engine/plans/guardrail-fields.js';
import { planStatusSchema } from '../../../shared/engine/plans/report.js';
import { restartDependents, rotationSchedule, secretTemplate } from '../../../shared/secrets/fields.js';
import { dependentsStatusSchema } from '../../../shared/workloads/dependents.js';
import { sqlNames } from '../names.js';

const status = z.object({
  database: z.string().optional().describe('Its name in PostgreSQL, which is also that of the role that owns it.'),
  login: z.string().optional().describe('Which of its two logins the Secret has.'),
  revision: z.int().optional().describe('How many passwords the Secret has had.'),
  rotatedAt: z.string().optional().describe('When it got the present one.'),
  nextRotation: z.string().optional().describe('By the schedule.'),
  outdatedDependents: dependentsStatusSchema.optional(),
  plan: planStatusSchema.optional().describe('The plan that is open, or else the last.'),
});

export const postgresDatabases = defineKind({
  kind: 'PostgresDatabase',
  plural: 'postgresdatabases',
  shortName: 'opgdb',
  namespaced: true,
  isRenewable: () => true,
  workingReasons: ['ClusterNotReady'],
  description:
    "A tenant's database on a PostgresCluster, and a Secret to connect with. Deleting this object keeps both.",
  spec: validated(
    z.object({
      clusterRef: z
        .object({
          name: objectName().describe('Its name.'),
          namespace: namespaceName().optional().describe('This one, or outrigger-system for a shared cluster.'),
        })
        .describe('The PostgresCluster. No data moves if this is changed.'),
      secretName: objectName().describe('The Secret, in this namespace.'),
      originalNamespace: namespaceName()
        .optional()
        .describe(
          "For a cluster of this namespace that began with another's data: takes over that namespace's database of this name. A Restore sets it.",
        ),
      extensions: z
        .array(matching(/^[a-z][-a-z0-9_]*$/, 63, "must be an extension's name, such as pgcrypto"))
        .max(32)
        .optional()
        .describe('To create in the schema public. One that is taken off the list stays.'),
      rotation: rotationSchedule.optional().describe('When the Secret turns to the other login, with a new password.'),
      secretTemplate,
      restartDependents,
      guardrails: guardrailsSchema.optional().describe('Limits on those restarts.'),
      ...commonSpec,
    }),
    ...unchanging('originalNamespace'),
  ),
  status,
  columns: [
    { name: 'Cluster', jsonPath: '.spec.clusterRef.name' },
    { name: 'Secret', jsonPath: '.spec.secretName' },
  ],
});

export type PostgresDatabase = ResourceOf<typeof postgresDatabases>;
export type PostgresDatabaseStatus = z.infer<typeof status>;

export const clusterRefOf = ({ metadata, spec: { clusterRef } }: PostgresDatabase) => ({
  namespace: clusterRef.namespace ?? metadata.namespace,
  name: clusterRef.name,
});

/** On a shared cluster, `originalNamespace` would open another tenant's database, so it counts only on one's own. */
export function sqlNamesOf(database: PostgresDatabase) {
  const { namespace, name } = database.metadata;
  const original = clusterRefOf(database).namespace === namespace ? database.spec.originalNamespace : undefined;
  return sqlNames({ namespace: original ?? namespace, name });
}
