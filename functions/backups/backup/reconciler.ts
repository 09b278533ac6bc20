import { isFinalRefusal } from '../../../shared/aws/errors.js';
import type { BackupFolder } from '../../../shared/backups/repository.js';
import type { Reader, Readers, Writers } from '../../../shared/engine/clients.js';
import type { Why } from '../../../shared/engine/findings.js';
import { defineReconciler, type Reconciler } from '../../../shared/engine/reconciler.js';
import { overreachOf, reachOf } from '../filters.js';
import { userOf } from '../names.js';
import { originOf } from '../origin.js';
import { hasEnded } from '../outcome.js';
import type { Ports } from '../ports.js';
import type { Found } from '../snapshots/driver.js';
import { findAll } from '../snapshots/drivers.js';
import { Archiver } from './archive.js';
import { copySnapshots } from './snapshot-requests.js';
import { begin } from './begin.js';
import { decideBackup } from './decide.js';
import { abandon, finish } from './finish.js';
import { Freeze } from './freeze.js';
import { type Backup, backups, type Template } from './kind.js';
import { type BackupMemo, type BackupObservation, type Inventory, plannedSnapshotsOf, readInventory } from './state.js';

/** Why a resource in this namespace cannot have such backups, if so. */
export function refusalOf(namespace: string, template: Template, { copies }: Ports): Why | undefined {
  const hooks = template.hooks?.resources.find(({ includedNamespaces }) => includedNamespaces);
  const overreach = overreachOf(namespace, { ...reachOf(template), "a hook's includedNamespaces": hooks });
  if (overreach || copies || !template.copyToSecondRegion) return overreach;
  return {
    reason: 'InvalidSpec',
    message: 'copyToSecondRegion needs the setting backupCopies, which this deployment lacks.',
  };
}

async function inventoryIn(folder: BackupFolder, { begun }: BackupMemo = {}): Promise<Inventory> {
  const inventory = await readInventory(folder);
  if (!inventory || inventory.id !== begun?.id) throw new Error('What it had written has been removed from the bucket');
  return inventory;
}

/** A role that has been taken away must cost the backup only its copies, whose own calls then report the refusal. */
function noneIfRefused(error: unknown): Found[] {
  if (!isFinalRefusal(error)) throw error;
  return [];
}

export function backupReconciler(ports: Ports): Reconciler {
  const { home, copies } = ports;
  const folderOf = (backup: Backup, where: Pick<Reader, 'cluster'>) =>
    home.repository.folderOf(originOf(backup, where));

  async function observe(backup: Backup, read: Readers, memo: BackupMemo = {}): Promise<BackupObservation> {
    const { begun, outcome, owed } = memo;
    // A backup of format 1 has no uid, and belongs to the first namespace of its name that is seen here.
    if (!begun) await read.tenureOf(backup.metadata.namespace);
    const nothing = { found: [], copies: [] };
    if (!begun)
      return {
        ...nothing,
        refusal: outcome ? undefined : refusalOf(backup.metadata.namespace ?? '', backup.spec, ports),
      };
    // An application that is frozen must not wait for the bucket, or for EC2.
    if (owed || !begun.hasSnapshots) return nothing;
    const inventory = await readInventory(folderOf(backup, read));
    if (inventory?.id !== begun.id) return nothing;
    const plannedSnapshots = plannedSnapshotsOf(inventory);
    const [found, copied, handovers] = await Promise.all([
      findAll(home.drivers, plannedSnapshots),
      inventory.isCopied && copies ? findAll(copies.drivers, plannedSnapshots) : [],
      inventory.isHandedOver && copies?.owner
        ? findAll(copies.owner.drivers, plannedSnapshots).catch(noneIfRefused)
        : [],
    ]);
    return { inventory, found, copies: copied, handovers };
  }

  const kubeOf = ({ metadata }: Backup, write: Pick<Writers, 'actingAs'>) =>
    write.actingAs(userOf(metadata.namespace ?? ''));

  return defineReconciler({
    kind: backups,
    observe,
    decide: decideBackup,
    needsCleanUp: ({ status }) => !hasEnded(status?.phase),
    actions: {
      async beginBackup(_, { resource }, write, work) {
        await work.remember(await begin(resource, folderOf(resource, write), ports, write, work));
      },
      takeSnapshots: (_, input, write, work) =>
        new Freeze(input, kubeOf(input.resource, write), work).takeSnapshots(home.drivers),
      runOwedHooks: (_, input, write, work) => new Freeze(input, kubeOf(input.resource, write), work).thaw(),
      async archiveObjects(_, { resource, observed, memo = {} }, write, work) {
        const folder = folderOf(resource, write);
        const inventory = observed.inventory ?? (await inventoryIn(folder, memo));
        await new Archiver(resource.spec, inventory, folder, write).advance(memo, work);
      },
      copySnapshots: (_, input, __, work) => copySnapshots(input, ports, work),
      async finishBackup(_, input, write, work) {
        const folder = folderOf(input.resource, write);
        const inventory = input.observed.inventory ?? (await inventoryIn(folder, input.memo));
        await finish({ ...input, observed: { ...input.observed, inventory } }, inventory, folder, copies, work);
      },
      abandonBackup: (_, input, write, work) =>
        abandon(input, originOf(input.resource, write), folderOf(input.resource, write), work),
    },
  });
}
