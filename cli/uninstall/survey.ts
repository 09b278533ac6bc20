import type { Capability } from '../../shared/engine/definition.js';
import { installedKinds } from '../../shared/installation/removal.js';
import { surveyWork } from '../../shared/installation/unfinished-work.js';
import type { KubeClient } from '../../shared/kube/client.js';
import { EXIT, ExitError } from '../exit.js';

/**
 * `kept` counts, for each kind, the Kubernetes resources that an uninstall leaves in place. `looseEnds` lists the work
 * that is unfinished, and the GitOps syncs that are still held.
 */
export async function survey(kube: KubeClient, known: Capability[]): Promise<{ kept: string[]; looseEnds: string[] }> {
  const kinds = await installedKinds(kube);
  if (kinds.length === 0) throw new ExitError(EXIT.notFound, 'Outrigger has never been installed in that cluster.');
  return surveyWork(kube, kinds, known);
}
