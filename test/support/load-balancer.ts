import { CreateSubnetCommand, CreateVpcCommand, EC2Client } from '@aws-sdk/client-ec2';
import {
  CreateListenerCommand,
  CreateLoadBalancerCommand,
  CreateTargetGroupCommand,
  ElasticLoadBalancingV2Client,
  RegisterTargetsCommand,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { BINDING_TYPES } from '../../functions/canaries/deployment/routers/types.js';
import { addressOf } from '../../sandbox/kubernetes/pod-address.js';
import { pods } from '../../shared/kube/builtins.js';
import { watch } from '../../shared/kube/watch.js';
import { uniqueName } from './cluster.js';
import { awsConfig } from './shared-sandbox.js';
import { installKind } from './syncs.js';

const [ec2, elb] = [new EC2Client(awsConfig()), new ElasticLoadBalancingV2Client(awsConfig())];

/** Registers the namespace's pods with a target group: those that exist, and each new one until the place is cleared. */
async function registerPods(place, TargetGroupArn) {
  const register = (pod) => elb.send(new RegisterTargetsCommand({ TargetGroupArn, Targets: [{ Id: addressOf(pod) }] }));
  async function follow() {
    const options = { content: 'metadata', signal: new AbortController().signal };
    for (;;) {
      for await (const { type, object } of watch(place.connection, pods, options))
        if (type === 'ADDED' && object.metadata.namespace === place.namespace) await register(object);
    }
  }
  follow().catch(() => {}); // closing the place's connection ends the watch with an error
  await Promise.all((await place.list('Pod')).map(register));
}

/** What the AWS Load Balancer Controller would make for the Services web and web-canary, by their names. */
export async function createLoadBalancer(place) {
  await installKind(place, BINDING_TYPES[0]);
  const { VpcId } = (await ec2.send(new CreateVpcCommand({ CidrBlock: '10.0.0.0/16' }))).Vpc;
  const { Subnet } = await ec2.send(new CreateSubnetCommand({ VpcId, CidrBlock: '10.0.0.0/24' }));
  const create = new CreateLoadBalancerCommand({ Name: uniqueName('alb'), Subnets: [Subnet.SubnetId] });
  const [{ LoadBalancerArn }] = (await elb.send(create)).LoadBalancers;
  const groups = {};
  for (const [index, name] of ['web', 'web-canary'].entries()) {
    const http = { Protocol: 'HTTP', Port: 80 + index };
    const group = new CreateTargetGroupCommand({ Name: uniqueName(name), VpcId, TargetType: 'ip', ...http });
    const [{ TargetGroupArn }] = (await elb.send(group)).TargetGroups;
    const DefaultActions = [{ Type: 'forward', TargetGroupArn }];
    await elb.send(new CreateListenerCommand({ LoadBalancerArn, DefaultActions, ...http }));
    await place.create('TargetGroupBinding', name, { spec: { serviceRef: { name }, targetGroupARN: TargetGroupArn } });
    groups[name] = {
      dimensions: {
        LoadBalancer: LoadBalancerArn.split('loadbalancer/')[1],
        TargetGroup: TargetGroupArn.split(':')[5],
      },
      register: () => registerPods(place, TargetGroupArn),
    };
  }
  await groups.web.register();
  return groups;
}
