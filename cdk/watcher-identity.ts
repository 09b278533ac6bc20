import { Stack } from 'aws-cdk-lib';
import { CfnPodIdentityAssociation } from 'aws-cdk-lib/aws-eks';
import { type IPrincipal, PolicyStatement, Role, ServicePrincipal, WebIdentityPrincipal } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { WATCHER_EVENTS, WATCHER_NAME } from '../functions/watcher/definition.js';
import { SYSTEM_NAMESPACE } from '../shared/names.js';
import { clusterArn, eventScope } from './permissions.js';
import type { ClusterSettings } from './settings.js';

/** The watcher's role. All that it can do is put events about its own cluster on the bus. */
export class WatcherIdentity extends Construct {
  readonly role: Role;
  readonly association?: CfnPodIdentityAssociation;

  constructor(scope: Construct, id: string, cluster: ClusterSettings, busArn: string) {
    super(scope, id);
    const usesPodIdentity = cluster.watcherIdentity === 'podIdentity';
    this.role = new Role(this, 'Role', {
      description: `Outrigger's watcher in the cluster ${cluster.name}`,
      assumedBy: usesPodIdentity ? this.podIdentityPrincipal(cluster) : this.irsaPrincipal(cluster),
    });
    this.role.addToPolicy(
      new PolicyStatement({ actions: ['events:PutEvents'], ...eventScope(busArn, cluster.alias, WATCHER_EVENTS) }),
    );
    if (usesPodIdentity) {
      this.association = new CfnPodIdentityAssociation(this, 'Association', {
        clusterName: cluster.name,
        namespace: SYSTEM_NAMESPACE,
        serviceAccount: WATCHER_NAME,
        roleArn: this.role.roleArn,
      });
    }
  }

  private podIdentityPrincipal({ name }: ClusterSettings): IPrincipal {
    const tags = {
      'aws:RequestTag/eks-cluster-arn': clusterArn(this, name),
      'aws:RequestTag/kubernetes-namespace': SYSTEM_NAMESPACE,
      'aws:RequestTag/kubernetes-service-account': WATCHER_NAME,
    };
    return new ServicePrincipal('pods.eks.amazonaws.com').withConditions({ StringEquals: tags }).withSessionTags();
  }

  private irsaPrincipal({ oidcIssuer = '' }: ClusterSettings): IPrincipal {
    const issuer = oidcIssuer.replace('https://', '');
    const provider = Stack.of(this).formatArn({
      service: 'iam',
      region: '',
      resource: 'oidc-provider',
      resourceName: issuer,
    });
    return new WebIdentityPrincipal(provider, {
      StringEquals: {
        [`${issuer}:aud`]: 'sts.amazonaws.com',
        [`${issuer}:sub`]: `system:serviceaccount:${SYSTEM_NAMESPACE}:${WATCHER_NAME}`,
      },
    });
  }
}
