import { Command } from 'commander';
import { UserError } from '../../shared/errors.js';
import { ManifestError, parseManifests } from '../../shared/manifests/parse.js';
import { readText, STDIN, titleOfFile } from '../../shared/text-file.js';
import { EXIT } from '../exit.js';
import { plain } from '../text.js';
import { asDocuments } from '../yaml.js';
import type { Tree } from './conversion.js';
import { convert } from './convert.js';

const MAX_MIB = 8;

export const convertCommand = (): Command =>
  new Command('convert')
    .description("turn manifests of cert-manager, External Secrets and Velero into Outrigger's")
    .argument('<files...>', `YAML or JSON, of at most ${MAX_MIB} MiB each; ${STDIN} is the standard input`)
    .action((files: string[]) => {
      const results = convert(files.flatMap(manifestsAt));
      const manifests = results.flatMap(({ manifest }) => manifest ?? []);
      process.stdout.write(asDocuments(manifests));
      for (const { title, losses, notes } of results.filter((each) => each.losses.length + each.notes.length > 0))
        console.error(
          [title, ...losses.map((line) => `  lost: ${line}`), ...notes.map((line) => `  note: ${line}`)]
            .map(plain)
            .join('\n'),
        );
      const lossy = results.filter(({ losses }) => losses.length > 0).length;
      const outcome = lossy > 0 ? `${lossy} lost something.` : 'nothing was lost.';
      console.error(`Wrote ${manifests.length} of ${results.length} manifests; ${outcome}`);
      if (lossy > 0) process.exitCode = EXIT.unhealthy;
    });

function manifestsAt(file: string): Tree[] {
  try {
    const found = parseManifests(readText(file, 'the manifests', MAX_MIB));
    if (found.length === 0) throw new UserError(`${file} holds no manifest. Name a file with Kubernetes objects.`);
    return found.map(({ manifest }) => manifest);
  } catch (error) {
    throw error instanceof ManifestError ? new UserError(`${titleOfFile(file)}, ${error.message}`) : error;
  }
}
