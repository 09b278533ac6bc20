import { CreateSubnetCommand, CreateVpcCommand, EC2Client } from '@aws-sdk/client-ec2';
import {
  CreateListenerCommand,
  CreateLoadBalancerCommand,
  CreateTargetGroupCommand,
  ElasticLoadBalancingV2Client,
  RegisterTargetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { BINDING_TYPES } from '../../functions/canaries/deployment/routers/types.js';
import { addressOf } from '../../shared/testing/controllers/pod-address.js';
import { awsClient } from './aws/client.js';
import { installKind } from './syncs.js';
import { world } from './worlds/current.js';

const [ec2, elb] = [awsClient(EC2Client), awsClient(ElasticLoadBalancingV2Client)];

/** What the AWS Load Balancer Controller would make for the Services web and web-canary, by their names. */
export async function createLoadBalancer(place) {
  await installKind(place, BINDING_TYPES[0]);
  const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc;
  const { Subnet } = await ec2.send(new CreateSubnetCommand({ VpcId, CidrBlock: '10.0.0.0/24' }));
  const create = new CreateLoadBalancerCommand({ Name: world().newName('alb'), Subnets: [Subnet.SubnetId] });
  const [{ LoadBalancerArn }] = (await elb.send(create)).LoadBalancers;
  const groups = {};
  for (const [index, name] of ['web', 'web-canary'].entries()) {
    const http = { Protocol: 'HTTP', Port: 80 + index };
    const group = new CreateTargetGroupCommand({ Name: world().newName(name), VpcId, TargetType: 'ip', ...http });
    const [{ TargetGroupArn }] = (await elb.send(group)).TargetGroups;
    const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
    await elb.send(new CreateListenerCommand({ LoadBalancerArn, DefaultActions, ...http }));
    await place.create('TargetGroupBinding', name, { spec: { serviceRef: { name }, targetGroupARN: TargetGroupArn } });
    groups[name] = {
      dimensions: {
        LoadBalancer: LoadBalancerArn.split('loadbalancer/')[1],
        TargetGroup: TargetGroupArn.split(':')[5],
      },
      /** Registers the namespace's pods, now and as they come. */
      register: () =>
        world().followPods(place, (pod) =>
          elb.send(new RegisterTargetsCommand({ TargetGroupArn, Targets: [{ Id: addressOf(pod) }] })),
        ),
    };
  }
  await groups.web.register();
  return groups;
}
