import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { BackupView } from '../../functions/api-routes.js';
import {
  type Backup,
  backups,
  type BackupSchedule,
  backupSchedules,
  FROM_SCHEDULE_ANNOTATION,
  memberOf,
} from '../../functions/backups/definition.js';
import { archiveNameOf, type Origin, pathOfOrigin } from '../../shared/backups/layout.js';
import { readyOf } from '../../shared/engine/conditions.js';
import { UserError } from '../../shared/errors.js';
import { MINUTE } from '../../shared/time/duration.js';
import { Api } from '../api/client.js';
import { apiCommand, type CommonOptions, withPlace, withWatch } from '../api/command.js';
import { show, showMessage } from '../api/output.js';
import { milliseconds } from '../arguments.js';
import { EXIT, ExitError } from '../exit.js';
import { table } from '../text.js';
import { describeSize, downloadArchive } from './download.js';
import { importCommand } from './import.js';
import { type FilterOptions, filtersOf, list, statusLines, withFilters } from './options.js';
import { connect, create, follow, get, type KubeOptions } from './resources.js';

interface CreateOptions extends CommonOptions, KubeOptions, FilterOptions {
  fromSchedule?: string;
  snapshotVolumes: boolean;
  rdsCluster?: string[];
  rdsInstance?: string[];
  dynamoTable?: string[];
  copyToSecondRegion?: boolean;
  ttl?: string;
}

type StoredOptions = CommonOptions & { reason?: string };

const aboutOne = (name: string, description: string) =>
  withPlace(apiCommand(name, description))
    .argument('<name>', "the backup's")
    .option('--reason <text>', 'for the audit trail');

export const backupCommand = (): Command =>
  new Command('backup')
    .description('create, list, download, import and delete backups')
    .addCommand(
      withFilters(
        new Command('create')
          .description('create a backup, with your own permissions in the cluster')
          .argument('[name]', 'default: generated from the current time'),
      )
        .option(
          '--from-schedule <name>',
          "use that BackupSchedule's template; with no name, the backup counts as one of the schedule's",
        )
        .option('--no-snapshot-volumes', 'objects only')
        .option('--rds-cluster <names>', 'snapshot these too', list)
        .option('--rds-instance <names>', 'snapshot these too', list)
        .option('--dynamo-table <names>', 'back up these too', list)
        .option('--copy-to-second-region', 'copy the backup to the destination in the setting backupCopies')
        .option('--ttl <duration>', 'delete it after this long')
        .action(createBackup),
    )
    .addCommand(
      withWatch(
        withPlace(apiCommand('list', 'list the backups in the bucket, including those of deleted clusters')),
      ).action(listBackups),
    )
    .addCommand(
      aboutOne('download', "save a backup's archive, after checking it against its manifest")
        .option('--to <file>', 'default: NAME.tar.gz')
        .option('--force', 'replace that file')
        .action(download),
    )
    .addCommand(importCommand())
    .addCommand(
      aboutOne('delete', "delete a backup's archive, its snapshots and its Backup object")
        .option('--wait', 'wait until they are deleted (the default)', true)
        .option('--no-wait', 'return as soon as the deletion is requested')
        .option('--timeout <duration>', 'how long to wait (default: 10m)', milliseconds)
        .action(discard),
    );

async function createBackup(name: string | undefined, options: CreateOptions): Promise<void> {
  const { fromSchedule, copyToSecondRegion, ttl } = options;
  const cluster = await connect(options);
  const schedule = fromSchedule ? await get<BackupSchedule>(cluster, backupSchedules, fromSchedule) : undefined;
  const databases = (['rdsCluster', 'rdsInstance', 'dynamoTable'] as const).flatMap(
    (sort) => options[sort]?.map((each) => ({ [sort]: each })) ?? [],
  );
  const given = {
    ...filtersOf(options),
    copyToSecondRegion,
    ttl,
    snapshotVolumes: options.snapshotVolumes && undefined,
    databases: databases[0] && databases,
  };
  const spec = {
    ...schedule?.spec.template,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  // A backup whose spec a flag has changed must not count as the schedule's newest good backup.
  const isMember = fromSchedule && Object.values(given).every((value) => value === undefined);
  const member = memberOf(fromSchedule ?? 'backup', new Date());
  const annotations = fromSchedule ? { [FROM_SCHEDULE_ANNOTATION]: fromSchedule } : undefined;
  const metadata = { ...(isMember && !name ? member : { name: name ?? member.name }), annotations };

  const created = await create<Backup>(cluster, backups, metadata, spec);
  const backup = options.wait ? await follow(cluster, backups, created, options) : created;
  const { snapshots, problems, warnings, leftOut } = backup.status ?? {};
  const lines = () =>
    statusLines(backup, { Snapshots: snapshots, Problems: problems, Warnings: warnings, 'Left out': leftOut });
  // If a backup of this name was already in the bucket, the requested backup was not made.
  const isUnhealthy = () => options.wait === true && readyOf(backup.status?.conditions)?.reason !== 'Completed';
  await show({ fetch: () => Promise.resolve(backup), lines, isUnhealthy }, options);
}

const backupLines = ({ items }: { items: BackupView[] }): string[] =>
  items.length === 0
    ? ['No backups.']
    : table([
        ['CLUSTER', 'NAMESPACE', 'NAME', 'PHASE', 'STARTED', 'OBJECTS', 'SIZE', 'SNAPSHOTS', 'EXPIRES'],
        ...items.map(({ cluster, namespace, name, phase, startedAt, objects, size, snapshots, expiresAt }) => [
          cluster,
          namespace,
          name,
          phase,
          startedAt,
          objects,
          size === undefined ? '' : describeSize(size),
          snapshots,
          expiresAt,
        ]),
      ]);

async function listBackups(options: CommonOptions): Promise<void> {
  const api = await Api.at(options.url);
  const { cluster, namespace } = options;
  await show({ fetch: () => api.all('backups', { cluster, namespace }), lines: backupLines }, options);
}

async function locate(api: Api, name: string, { cluster, namespace }: CommonOptions): Promise<Origin> {
  const { items } = await api.all('backups', { cluster, namespace, name });
  if (items.length > 1) {
    const choices = items.slice(0, 10).map((each) => `--cluster ${each.cluster} -n ${each.namespace}`);
    throw new UserError(`Several have that name. Add one of:\n  ${choices.join('\n  ')}`);
  }
  if (items[0]) return { cluster: items[0].cluster, namespace: items[0].namespace, name };
  throw new ExitError(
    EXIT.notFound,
    `The bucket has no backup named ${name}. "outrigger backup list" shows what it has.`,
  );
}

async function download(name: string, options: StoredOptions & { to?: string; force?: boolean }): Promise<void> {
  const api = await Api.at(options.url);
  const links = await api.call('download', { ...(await locate(api, name, options)), reason: options.reason });
  const file = options.to ?? archiveNameOf(name);
  const { size, objects } = await downloadArchive(links, file, options.force ?? false);
  const lines = () => [
    `Saved ${file}: ${objects} objects in ${describeSize(size)}. Any Secrets in it are not encrypted.`,
  ];
  await show({ fetch: () => Promise.resolve({ file, size, objects }), lines }, options);
}

async function discard(name: string, options: StoredOptions & { wait: boolean; timeout?: number }): Promise<void> {
  const api = await Api.at(options.url);
  const origin = await locate(api, name, options);
  const answer = await api.call('discard', { ...origin, reason: options.reason });
  if (options.wait) {
    console.error(answer.message);
    const end = performance.now() + (options.timeout ?? 10 * MINUTE);
    for (let pause = 250; (await api.call('backups', origin)).items.length > 0; pause = Math.min(2 * pause, 4000)) {
      if (performance.now() > end)
        throw new UserError(
          `The backup ${name} is still there. A restore or a pause may hold it; its deletion stands.`,
        );
      await sleep(pause);
    }
    answer.message = `Deleted the backup ${pathOfOrigin(origin)}.`;
  }
  await showMessage(answer, options);
}
