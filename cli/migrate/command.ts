import { Argument, Command } from 'commander';
import { ClusterReader } from '../../shared/engine/cluster-reader.js';
import { UserError } from '../../shared/errors.js';
import { namespaces } from '../../shared/kube/builtins.js';
import { CLAIM_ANNOTATION, SYSTEM_NAMESPACE } from '../../shared/names.js';
import { Api } from '../api/client.js';
import { connectAsUser, explainFailure } from '../cluster/connect.js';
import { EXIT } from '../exit.js';
import { plain } from '../text.js';
import { migrate, type Migration } from './migrate.js';
import { OPERATOR_NAMES, operatorNamed } from './operators.js';

type Options = Pick<Migration, 'back' | 'yes' | 'force'> & { context?: string; url?: string };

export const migrateCommand = (): Command =>
  new Command('migrate')
    .description(
      "hand an operator's objects over to Outrigger: check and prepare while it runs, and confirm once it is gone",
    )
    .addArgument(new Argument('<operator>').choices(OPERATOR_NAMES))
    .option('--context <name>', 'the context in your kubeconfig (default: the current one)')
    .option('--url <url>', 'the API (default: $OUTRIGGER_URL)')
    .option('--yes', 'prepare the objects and protect the CRDs, and record the Secrets for the comparison afterwards')
    .option('--force', 'go on although some objects are not served, or would change')
    .option('--back', 'hand the objects back to the operator')
    .action((name: string, options: Options) => run(name, options).catch(explainFailure));

async function run(name: string, { context, url, ...choices }: Options): Promise<void> {
  const [{ kube }, api] = await Promise.all([connectAsUser(context), Api.at(url)]);
  const claim = (await kube.get(namespaces, { name: SYSTEM_NAMESPACE }))?.metadata.annotations?.[CLAIM_ANNOTATION];
  const [, cluster] = /\/([^,]+)/.exec(claim ?? '') ?? [];
  if (!cluster)
    throw new UserError(
      `Outrigger is not installed in this cluster. Deploy it first, with ${name} in the setting compatibility.`,
    );

  const { lines, isGood } = await migrate({
    ...choices,
    kube,
    operator: operatorNamed(name),
    read: new ClusterReader({ alias: cluster, name: cluster }, kube),
    viewsOf: async (kind) => (await api.all('resources', { cluster, kind, status: 'true' })).items,
  });
  for (const line of lines) console.log(plain(line));
  if (!isGood) process.exitCode = EXIT.unhealthy;
}
