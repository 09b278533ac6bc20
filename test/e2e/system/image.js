import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

export const NODE_IMAGE = 'local.test/node:1';

/** Packs programs of this machine and their libraries as an image, so that no registry is needed. Gives the archive's path. */
export function packImage(folder, tag, programs) {
  const libraries = spawnSync('ldd', programs, { encoding: 'utf8' }).stdout.match(/\/\S+(?= \(0x)/g) ?? [];
  const inBin = programs.map((path) => [path, `/bin/${basename(path)}`]);
  for (const [from, to] of [...inBin, ...libraries.map((path) => [path, path])]) {
    mkdirSync(join(folder, 'files', dirname(to)), { recursive: true });
    copyFileSync(from, join(folder, 'files', to));
  }
  const tar = (...args) => execFileSync('tar', args, { cwd: folder });
  tar('--create', '--file=layer.tar', '--mode=a+rX', '--directory=files', '.');

  const digest = createHash('sha256')
    .update(readFileSync(join(folder, 'layer.tar')))
    .digest('hex');
  const files = {
    'config.json': {
      os: 'linux',
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      config: { Env: ['PATH=/bin'], Cmd: ['node', '-e', 'setInterval(() => {}, 1e9)'] }, // it is the pause image too
      rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
    },
    'manifest.json': [{ Config: 'config.json', Layers: ['layer.tar'], RepoTags: [tag] }],
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), JSON.stringify(content));
  tar('--create', '--file=image.tar', 'layer.tar', ...Object.keys(files));
  return join(folder, 'image.tar');
}
