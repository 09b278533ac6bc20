import { messageOf } from '../../shared/errors.js';
import type { Endpoint } from '../../shared/kube/connection.js';
import type { SandboxClock } from '../clock.js';
import {
  type AccessEntryProperties,
  admitsItsRole,
  type AssociationProperties,
} from '../cloudformation/eks-providers.js';
import type { Stacks } from '../cloudformation/stacks.js';
import { type Incoming, jsonIn, jsonReply, type Reply } from '../host/network.js';
import { arnOf } from './account.js';
import { principalOfToken } from './eks-token.js';
import { ADMINISTRATOR, type Iam } from './iam.js';
import type { NodeGroups } from './node-groups.js';
import type { Need } from './policy.js';
import { awsError, type Call, type Service } from './service.js';

export const AUTHENTICATOR_PATH = '/_eks/';

const lastOf = (path: string): string => path.split('/').at(-1) ?? '';

const PATH = /^\/clusters\/([^/]+)(?:\/(node-groups|addons|pod-identity-associations)(?:\/([^/]+))?)?$/;
const OPERATIONS: Record<string, string> = {
  '': 'DescribeCluster',
  'node-groups/': 'DescribeNodegroup',
  addons: 'ListAddons',
  'addons/': 'DescribeAddon',
  'pod-identity-associations/': 'DescribePodIdentityAssociation',
};

export interface AddOn {
  addonName: string;
  addonVersion: string;
  status: string;
  serviceAccountRoleArn?: string;
  podIdentityAssociations?: string[];
  health?: { issues: { code: string; message: string }[] };
}

const AGENT: AddOn = { addonName: 'eks-pod-identity-agent', addonVersion: 'v1.3.8-eksbuild.2', status: 'ACTIVE' };

/** What EKS says of clusters, node groups and add-ons, and the token webhook by which EKS applies access entries. */
export class Eks implements Service {
  /** As DescribeCluster gives them, by name. */
  readonly clusters = new Map<string, object>();

  readonly addOns = new Map<string, AddOn[]>();

  constructor(
    private readonly stacks: Stacks,
    private readonly iam: Iam,
    private readonly clock: SandboxClock,
    private readonly nodeGroups: NodeGroups,
  ) {}

  add(name: string, { server, ca }: Endpoint, oidcIssuer?: string): void {
    this.clusters.set(name, {
      name,
      arn: arnOf('eks', `cluster/${name}`),
      status: 'ACTIVE',
      version: '1.34',
      endpoint: server,
      certificateAuthority: { data: Buffer.from(ca).toString('base64') },
      accessConfig: { authenticationMode: 'API' },
      identity: { oidc: { issuer: oidcIssuer } },
      resourcesVpcConfig: {
        endpointPublicAccess: true,
        endpointPrivateAccess: false,
        publicAccessCidrs: ['0.0.0.0/0'],
      },
    });
  }

  operationOf({ method, url }: Incoming): string {
    const [, cluster, sort = '', item] = PATH.exec(url.pathname) ?? [];
    return (method === 'GET' && cluster && OPERATIONS[sort + (item ? '/' : '')]) || 'Unknown';
  }

  needs({ operation, url }: Call): Need[] {
    const [, cluster, sort, item] = PATH.exec(url.pathname) ?? [];
    const type = sort?.replace(/-|s$/g, '');
    const resource = item ? `${type}/${cluster}/${item}/1` : `cluster/${cluster}`;
    return [{ action: `eks:${operation}`, resource: arnOf('eks', resource) }];
  }

  handle({ operation, url }: Call): Reply {
    if (operation === 'Unknown')
      return awsError(
        400,
        'UnknownOperationException',
        `Of EKS, the sandbox has only ${Object.values(OPERATIONS).join(', ')}.`,
      );
    const [, name = '', , item = ''] = PATH.exec(url.pathname) ?? [];
    const addOns = this.addOns.get(name) ?? [AGENT];
    if (operation === 'ListAddons') return jsonReply({ addons: addOns.map(({ addonName }) => addonName) });
    if (operation === 'DescribePodIdentityAssociation') {
      const found = this.stacks
        .all<AssociationProperties>('AWS::EKS::PodIdentityAssociation')
        .find(({ attributes }) => attributes.Ref === item);
      return found
        ? jsonReply({ association: { roleArn: found.properties.RoleArn } })
        : awsError(404, 'ResourceNotFoundException', `No association found for id: ${item}.`);
    }
    if (item) {
      const [field, found] =
        operation === 'DescribeAddon'
          ? ['addon', addOns.find(({ addonName }) => addonName === item)]
          : ['nodegroup', this.nodeGroups.describe(name, item)];
      return found
        ? jsonReply({ [field]: found })
        : awsError(404, 'ResourceNotFoundException', `No ${field} found for name: ${item}.`);
    }
    const cluster = this.clusters.get(name);
    return cluster
      ? jsonReply({ cluster })
      : awsError(404, 'ResourceNotFoundException', `No cluster found for name: ${name}.`);
  }

  readonly reviewToken = (request: Incoming): Reply => {
    const review = jsonIn<{ apiVersion: string; kind: string; spec: { token: string } }>(request);
    const reply = (status: object) => jsonReply({ apiVersion: review.apiVersion, kind: review.kind, status });
    try {
      const cluster = lastOf(request.url.pathname);
      const principal = principalOfToken(review.spec.token, cluster, this.iam, this.clock.now());
      return reply({ authenticated: true, user: { username: principal, groups: this.groupsOf(principal, cluster) } });
    } catch (error) {
      return reply({ authenticated: false, error: messageOf(error) });
    }
  };

  private groupsOf(principal: string, cluster: string): string[] {
    if (principal === ADMINISTRATOR) return ['system:masters'];
    const entry = this.stacks
      .all<AccessEntryProperties>('AWS::EKS::AccessEntry')
      .find(({ properties }) => properties.ClusterName === cluster && properties.PrincipalArn === principal);
    if (!entry || !admitsItsRole(this.stacks, entry)) throw new Error(`${principal} has no access entry.`);
    const { KubernetesGroups = [], AccessPolicies = [] } = entry.properties;
    const isAdmin = AccessPolicies.some(({ PolicyArn }) => lastOf(PolicyArn) === 'AmazonEKSClusterAdminPolicy');
    return isAdmin ? [...KubernetesGroups, 'system:masters'] : KubernetesGroups;
  }
}
