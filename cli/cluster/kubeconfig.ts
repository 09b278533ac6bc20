import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { getProxyForUrl } from 'proxy-from-env';
import { messageOf, UserError } from '../../shared/errors.js';
import { completeUsers, letPluginsPrompt } from './credentials.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

function load(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(file, { onInvalidEntry: 'filter' });
    config.users = completeUsers(config.users, file);
  } catch (error) {
    // The rest of a YAML error quotes the file, which holds credentials.
    throw new UserError(`Cannot read the kubeconfig ${file}: ${messageOf(error).split('\n')[0]}`);
  }
  return config;
}

/**
 * Merges the files as kubectl does: a missing or empty file is skipped, and the first to define a name wins. The library's own
 * merge lets the last file choose the context, which could send a restore to another cluster.
 */
function merged(): KubeConfig {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  const paths = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = paths.filter((path) => existsSync(path) && readFileSync(path, 'utf8').trim()).map(load);
  const config = new KubeConfig();
  if (files.length > 0)
    config.loadFromOptions({
      clusters: files.flatMap(({ clusters }) => clusters),
      users: files.flatMap(({ users }) => users),
      contexts: files.flatMap(({ contexts }) => contexts),
      currentContext: files.find(({ currentContext }) => currentContext)?.currentContext ?? '',
    });
  else if (KUBERNETES_SERVICE_HOST) config.loadFromCluster();
  else throw new UserError(`There is no kubeconfig at ${paths.join(' or ')}. Run "aws eks update-kubeconfig".`);
  return config;
}

/** The user's kubeconfig, with this context or else its current one. */
export function loadKubeconfig(context?: string): { config: KubeConfig; server: string; namespace: string } {
  const config = merged();
  letPluginsPrompt(config);
  if (context) config.setCurrentContext(context);
  const name = config.getCurrentContext();
  const cluster = config.getCurrentCluster();
  if (!cluster) {
    const cause = name ? `has no cluster for the context "${name}"` : 'has no current context';
    const names = config.getContexts().map((each) => each.name);
    throw new UserError(`The kubeconfig ${cause}. Give --context one of: ${names.join(', ')}.`);
  }
  const { server, proxyUrl } = cluster;
  if (!proxyUrl && !LOOPBACK.test(new URL(server).hostname))
    Object.assign(cluster, { proxyUrl: getProxyForUrl(server) });
  return {
    config,
    server: server.replace(/\/$/, ''),
    namespace: config.getContextObject(name)?.namespace ?? 'default',
  };
}
