import { argoCd } from './argo-cd.js';
import { helmRelease, kustomization } from './flux.js';
import type { Tool } from './sync.js';

export const TOOLS: Tool[] = [argoCd, helmRelease, kustomization];

export const SYNC_TYPES = TOOLS.map(({ type }) => type);

export function toolOf({ kind }: { kind: string }): Tool {
  const tool = TOOLS.find(({ type }) => type.kind === kind);
  if (!tool) throw new Error(`${kind} is no kind of sync.`);
  return tool;
}

export const isGitOpsManager = (name: string | undefined): boolean => TOOLS.some(({ manager }) => manager === name);

/** With these annotations, neither Argo CD nor Flux deletes an object. */
export const KEPT_BY_GITOPS = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};
