import { isFinalRefusal } from '../../../shared/aws/errors.js';
import { defineReconciler, type ObserveContext, type Why } from '../../../shared/sdk/core.js';
import type { BackupClients, ReadClients } from '../clients.js';
import { checkNamespaceScope, crossNamespaceFieldsOf } from '../filters.js';
import { FROM_SCHEDULE_ANNOTATION, SCHEDULE_LABEL } from '../names.js';
import { originOf } from '../origin.js';
import { hasEnded, withOrigin } from '../outcome.js';
import type { FoundSnapshot } from '../snapshots/driver.js';
import { findAll } from '../snapshots/drivers.js';
import { decideBackup } from './decide.js';
import { type Backup, backups, type Template } from './kind.js';
import {
  type BackupObservation,
  type BackupState,
  backupStateSchema,
  plannedSnapshotsOf,
  readInventory,
} from './state.js';

/** Refuses a template that a resource in this namespace may not use. */
export function refusalOf(namespace: string, template: Template, { copies }: ReadClients): Why | undefined {
  const hooks = template.hooks?.resources.find(({ includedNamespaces }) => includedNamespaces);
  const overreach = checkNamespaceScope(namespace, {
    ...crossNamespaceFieldsOf(template),
    "a hook's includedNamespaces": hooks,
  });
  if (overreach || copies || !template.copyToSecondRegion) return overreach;
  return {
    reason: 'InvalidSpec',
    message: 'copyToSecondRegion needs the setting backupCopies, which this deployment lacks.',
  };
}

/** If the backup account's role is refused, only the copies fail. The calls that create them report the refusal. */
function noneIfRefused(error: unknown): FoundSnapshot[] {
  if (!isFinalRefusal(error)) throw error;
  return [];
}

async function observe(
  backup: Backup,
  { read, clients, state = {} }: ObserveContext<BackupState, BackupClients>,
): Promise<BackupObservation> {
  const { primary, copies } = clients;
  const { begun, outcome, owed: pendingPostHooks } = state;
  // A backup of format 1 has no uid, and belongs to the first namespace of its name that is seen here.
  if (!begun) await read.tenureOf(backup.metadata.namespace);
  const nothing = { found: [], copies: [] };
  if (!begun)
    return {
      ...nothing,
      refusal: outcome ? undefined : refusalOf(backup.metadata.namespace ?? '', backup.spec, clients),
    };
  // An application that is frozen must not wait for the bucket, or for EC2.
  if (pendingPostHooks || !begun.hasSnapshots) return nothing;
  const inventory = await readInventory(primary.repository.folderOf(originOf(backup, read)));
  if (inventory?.id !== begun.id) return nothing;
  const plannedSnapshots = plannedSnapshotsOf(inventory);
  const [found, copied, handovers] = await Promise.all([
    findAll(primary.drivers, plannedSnapshots),
    inventory.isCopied && copies ? findAll(copies.drivers, plannedSnapshots) : [],
    inventory.isHandedOver && copies?.owner ? findAll(copies.owner.drivers, plannedSnapshots).catch(noneIfRefused) : [],
  ]);
  return { inventory, found, copies: copied, handovers };
}

export const backupReconciler = defineReconciler({
  kind: backups,
  state: backupStateSchema,
  observe,
  decide: withOrigin(decideBackup, ({ resource: { metadata } }) => ({
    schedule: metadata.annotations?.[FROM_SCHEDULE_ANNOTATION] ?? metadata.labels?.[SCHEDULE_LABEL],
  })),
  needsCleanUp: ({ status }) => !hasEnded(status?.phase),
});
