import { createReadStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { GetObjectCommand, paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { collect } from '../../../shared/collections.js';
import { UserError } from '../../../shared/errors.js';

export const METADATA_FILE = 'velero-backup.json';

/** A folder of Velero's storage, in S3 or on disk. It can only be read. */
export interface Directory {
  name: string;
  entries(): Promise<{ files: string[]; folders: string[] }>;
  child(name: string): Directory;
  open(file: string): Promise<Readable>;
}

const onDisk = (path: string): Directory => ({
  name: basename(resolve(path)),
  async entries() {
    const all = await readdir(path, { withFileTypes: true });
    // Links and pipes are left out, so that a downloaded folder cannot lead anywhere else.
    return {
      files: all.filter((each) => each.isFile()).map(({ name }) => name),
      folders: all.filter((each) => each.isDirectory()).map(({ name }) => name),
    };
  },
  child: (name) => onDisk(join(path, name)),
  open: (file) => Promise.resolve(createReadStream(join(path, file))),
});

const inBucket = (client: S3Client, Bucket: string, Prefix: string): Directory => ({
  name: basename(Prefix),
  async entries() {
    const pages = await collect(paginateListObjectsV2({ client }, { Bucket, Prefix, Delimiter: '/' }));
    const within = (key = '') => key.slice(Prefix.length).replace(/\/$/, '');
    return {
      files: pages.flatMap(({ Contents = [] }) => Contents.map(({ Key }) => within(Key))),
      folders: pages.flatMap(({ CommonPrefixes = [] }) => CommonPrefixes.map((each) => within(each.Prefix))),
    };
  },
  child: (name) => inBucket(client, Bucket, `${Prefix}${name}/`),
  open: async (file) => (await client.send(new GetObjectCommand({ Bucket, Key: Prefix + file }))).Body as Readable,
});

export function directoryAt(source: string, s3: S3Client): Directory {
  const [, bucket, prefix = ''] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/i.exec(source) ?? [];
  if (bucket) return inBucket(s3, bucket, prefix && `${prefix}/`);
  if (/^\w+:\/\//.test(source))
    throw new UserError(`Give a folder, or a URL such as s3://bucket/prefix, and not ${source}.`);
  return onDisk(source);
}

/** Returns each backup's folder. `root` is a storage location, the `backups` folder in one, or one backup's folder. */
export async function backupsIn(root: Directory): Promise<Directory[]> {
  const { files, folders } = await root.entries();
  if (files.includes(METADATA_FILE)) return [root];
  if (root.name === 'backups' && !folders.includes('backups'))
    return folders.toSorted().map((name) => root.child(name));
  if (!folders.includes('backups')) return [];
  const all = root.child('backups');
  return (await all.entries()).folders.toSorted().map((name) => all.child(name));
}
