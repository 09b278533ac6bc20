import { CreateSecretCommand } from '@aws-sdk/client-secrets-manager';
import { parse } from 'yaml';
import { secretsManager } from '../rig.js';
import { RightsizingRig } from '../rightsizing-rig.js';
import { GitHost } from './host.js';

export const VALUES = `# The shop's web server.
image:   "web:1"

resources:
  requests:
    cpu: "1"      # Measured in May.
    memory: 2Gi
`;

/** An oversized Deployment whose Helm values are in a repository. Its host must be stopped. */
export class PullRequestRig extends RightsizingRig {
  static async start(service, secret) {
    const rig = await PullRequestRig.create();
    rig.host = await GitHost.start(service, rig.clock);
    rig.file = `apps/${rig.place.namespace}/values.yaml`;
    rig.host.repository.commit('main', rig.file, VALUES);
    const secretId = `git/${rig.cluster.alias}`;
    await secretsManager.send(new CreateSecretCommand({ Name: secretId, SecretString: secret ?? rig.host.token }));
    const allow = [{ namespaces: ['*'], files: ['apps/{namespace}/**'] }];
    rig.cluster.repositories = [
      { name: 'deploy', [service]: 'acme/deploy', apiUrl: rig.host.url, branch: 'main', secretId, allow },
    ];
    return rig;
  }

  async deploy(annotations) {
    this.use('150m', '400Mi');
    await this.alarm('slo', 'OK');
    await this.web(parse(VALUES).resources);
    await this.place.patch('Deployment', 'web', {
      metadata: {
        annotations: {
          'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment',
          'outrigger.dev/git-file': this.file,
          'outrigger.dev/helm-values': 'resources',
          ...annotations,
        },
      },
    });
    await this.place.rolledOut();
  }

  /** Does what Argo CD would. */
  async sync(resources = parse(this.host.repository.read('main', this.file)).resources) {
    const [container] = (await this.target()).spec.template.spec.containers;
    await this.place.patch('Deployment', 'web', {
      spec: { template: { spec: { containers: [{ ...container, resources }] } } },
    });
    await this.place.rolledOut();
  }

  mergeAndSync() {
    this.host.end('merged');
    return this.sync();
  }
}
