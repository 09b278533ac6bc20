import { AutoScalingClient } from '@aws-sdk/client-auto-scaling';
import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { EC2Client } from '@aws-sdk/client-ec2';
import { EKSClient } from '@aws-sdk/client-eks';
import { PricingClient } from '@aws-sdk/client-pricing';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import { capabilityHandler } from '../../shared/sdk/lambda.js';
import { rightsizingCapability } from './definition.js';
import { GitHosts } from './git/hosts.js';
import { NodeGroups } from './nodes/groups.js';
import { Offers, pricingRegionFor } from './nodes/offers.js';
import { rightsizingWith } from './reconciler.js';

export const handler = capabilityHandler(rightsizingCapability, ({ config, region, clock }) =>
  rightsizingWith({
    cloudWatch: new CloudWatch(new CloudWatchClient(config), clock),
    groups: new NodeGroups(new EKSClient(config), new AutoScalingClient(config)),
    offers: new Offers(
      new EC2Client(config),
      new PricingClient({ ...config, region: pricingRegionFor(region) }),
      region,
    ),
    git: new GitHosts(new SecretsManagerClient(config), fetch, clock),
    clock,
  }),
);
