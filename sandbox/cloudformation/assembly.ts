import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Settings } from '../../cdk/settings.js';
import { loopbackPair } from '../host/loopback-pair.js';
import { succeeds, waitFor } from '../host/wait.js';

/** The cloud assembly that a sandbox deploys. */
export interface Assembly {
  folder: string;
  /** The templates name this certificate as their databases' CA, so PostgreSQL must serve with it. */
  postgresPair: { cert: string; key: string };
  /** Returns when the folder is complete. Calls `synth` to fill it, unless another sandbox does that. */
  ensure(synth: () => Promise<void>): Promise<void>;
}

export const ownAssembly = (folder: string): Assembly => ({
  folder,
  postgresPair: loopbackPair(),
  ensure: (synth) => synth(),
});

export const givenAssembly = (folder: string): Assembly => ({
  ...ownAssembly(folder),
  ensure: () => Promise.resolve(),
});

const PAIR_FILE = 'postgres.json';
const SYNTH_SECONDS = 240;

/**
 * The assembly for these settings in a cache. The first sandbox to ask synthesizes it, and the others wait for that.
 * The cache's key does not cover the code, so a cache must not be kept from one build to the next.
 */
export async function sharedAssembly(cache: string, settings: Settings): Promise<Assembly> {
  const entry = join(cache, createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 16));
  const finished = join(entry, 'finished');

  // A folder cannot be renamed over one that has files in it, so exactly one sandbox creates the entry.
  const draft = await mkdtemp(join(cache, 'draft-'));
  await writeFile(join(draft, PAIR_FILE), JSON.stringify(loopbackPair()));
  const isFirst = await succeeds(rename(draft, entry));
  await rm(draft, { recursive: true, force: true });

  return {
    folder: join(entry, 'cdk.out'),
    postgresPair: JSON.parse(await readFile(join(entry, PAIR_FILE), 'utf8')) as Assembly['postgresPair'],
    async ensure(synth) {
      if (isFirst) await synth().then(() => writeFile(finished, ''));
      await waitFor('another sandbox to synthesize the stacks', () => existsSync(finished), SYNTH_SECONDS);
    },
  };
}
