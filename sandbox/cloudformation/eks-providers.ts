import { UserError } from '../../shared/errors.js';
import type { Deployed, Provider } from './resources.js';
import type { Stacks } from './stacks.js';

export interface AccessEntryProperties {
  ClusterName: string;
  PrincipalArn: string;
  KubernetesGroups?: string[];
  AccessPolicies?: { PolicyArn: string }[];
}

export interface AssociationProperties {
  ClusterName: string;
  Namespace: string;
  ServiceAccount: string;
  RoleArn: string;
}

const roleIdOf = (stacks: Stacks, arn: string): string | undefined =>
  stacks.all('AWS::IAM::Role').find(({ attributes }) => attributes.Arn === arn)?.name;

/** An entry holds its role's id, so it does not admit a later role that has the same ARN. */
export const admitsItsRole = (stacks: Stacks, { properties, attributes }: Deployed<AccessEntryProperties>): boolean =>
  attributes.RoleId === roleIdOf(stacks, properties.PrincipalArn);

export function eksProviders(stacks: Stacks): Record<string, Provider> {
  const accessEntry: Provider<AccessEntryProperties> = {
    put({ name, properties: { PrincipalArn } }, previous) {
      const RoleId = previous?.attributes.RoleId ?? roleIdOf(stacks, PrincipalArn);
      if (!RoleId) throw new UserError(`The principal ${PrincipalArn} does not exist.`);
      return { Ref: name, RoleId };
    },
  };
  const keyOf = ({ ClusterName, Namespace, ServiceAccount }: AssociationProperties) =>
    [ClusterName, Namespace, ServiceAccount].join();
  const association: Provider<AssociationProperties> = {
    put({ name, type, properties }, previous) {
      const isTaken = stacks
        .all<AssociationProperties>(type)
        .some((each) => keyOf(each.properties) === keyOf(properties));
      if (isTaken && !previous) throw new UserError('Association already exists.');
      return { Ref: name };
    },
  };
  return { 'AWS::EKS::AccessEntry': accessEntry, 'AWS::EKS::PodIdentityAssociation': association };
}
