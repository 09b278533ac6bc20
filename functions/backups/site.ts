import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EC2Client } from '@aws-sdk/client-ec2';
import { RDSClient } from '@aws-sdk/client-rds';
import { clientConfig } from '../../shared/aws/client-config.js';
import { bulkClient, ObjectStore } from '../../shared/aws/objects.js';
import { Repository } from '../../shared/backups/repository.js';
import type { Deployment } from '../../shared/lambda/deployment.js';
import type { Site } from './ports.js';
import { DynamoTables } from './snapshots/dynamodb.js';
import { Ebs } from './snapshots/ebs.js';
import { RdsClusters } from './snapshots/rds-clusters.js';
import { RdsInstances } from './snapshots/rds-instances.js';

export function clientsFor(config: { region: string }) {
  // The SDK's own retry after a lost reply would take a second snapshot.
  const once = { ...clientConfig, ...config, maxAttempts: 1 };
  return {
    s3: bulkClient(config),
    ec2: new EC2Client(once),
    rds: new RDSClient(once),
    dynamodb: new DynamoDBClient(once),
  };
}

export function siteAt(
  { region, bucketName, keyArn }: NonNullable<Deployment['backupCopies']>,
  { s3, ec2, rds, dynamodb } = clientsFor({ region }),
): Site {
  const drivers = {
    volume: new Ebs(ec2),
    rdsCluster: new RdsClusters(rds),
    rdsInstance: new RdsInstances(rds),
    dynamoTable: new DynamoTables(dynamodb),
  };
  return { region, keyArn, drivers, repository: new Repository(new ObjectStore(s3, bucketName, keyArn)) };
}
