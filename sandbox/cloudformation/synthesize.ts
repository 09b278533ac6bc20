import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageRoot } from '../../cdk/bundles.js';
import type { Settings } from '../../cdk/settings.js';
import { type Environment, HOME } from '../aws/account.js';
import type { Processes } from '../host/processes.js';
import type { Assembly } from './assembly.js';
import type { Template } from './template.js';

interface Manifest {
  artifacts: Record<string, { type: string; environment?: string; properties?: { templateFile?: string } }>;
}

/** Runs the app that `cdk deploy` runs. */
async function runApp(config: string, folder: string, processes: Processes): Promise<void> {
  // Checking the templates against CloudFormation's rules is most of a synth, and is left to a real deploy.
  const env = { CDK_VALIDATION: 'false', CDK_OUTDIR: folder, CDK_CONTEXT_JSON: JSON.stringify({ config }) };
  const app = processes.start('synth', [process.execPath, join(packageRoot(), 'dist/cdk/app.js')], { env });
  await once(app, 'exit');
  if (app.exitCode !== 0) processes.check('synth', app);
}

/** Writes the settings to the file `config`, and returns the assembly's stacks. */
export async function synthesize(
  settings: Settings,
  { config, assembly }: { config: string; assembly: Assembly },
  processes: Processes,
): Promise<[string, Template, Environment][]> {
  await writeFile(config, JSON.stringify(settings));
  await assembly.ensure(() => runApp(config, assembly.folder, processes));
  return stacksIn(assembly.folder, settings.name);
}

/** The stacks of a deployment's cloud assembly, each after those that it needs. */
export async function stacksIn(folder: string, deployment: string): Promise<[string, Template, Environment][]> {
  const read = async <T>(file: string) => JSON.parse(await readFile(join(folder, file), 'utf8')) as T;
  const turnOf = (name: string) =>
    ['', '-remote', '-cluster', '-upkeep'].findLastIndex((sort) => name.startsWith(deployment + sort));
  const stacks = Object.entries((await read<Manifest>('manifest.json')).artifacts)
    .filter(([, { type }]) => type === 'aws:cloudformation:stack')
    .sort(([a], [b]) => turnOf(a) - turnOf(b));
  return Promise.all(
    stacks.map(async ([name, { properties, environment = '' }]) => {
      const [, account = HOME.account, region = HOME.region] = /^aws:\/\/(\d+)\/(.+)$/.exec(environment) ?? [];
      return [name, await read<Template>(properties?.templateFile ?? ''), { account, region }];
    }),
  );
}
