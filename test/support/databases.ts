import { CreateTableCommand, DynamoDBClient, PutItemCommand, TagResourceCommand } from '@aws-sdk/client-dynamodb';
import { CreateDBClusterCommand, CreateDBInstanceCommand, RDSClient } from '@aws-sdk/client-rds';
import { awsClient } from './aws/client.js';
import { eventually } from './eventually.js';

export const rds = awsClient(RDSClient);
export const dynamodb = awsClient(DynamoDBClient);

const LOGIN = { MasterUsername: 'admin', MasterUserPassword: 'only-for-a-test' };

const tagsOf = (owner) => [{ Key: 'outrigger.dev/owner', Value: owner }];

/** An Aurora cluster, an instance and a table with one item. Gives them as a Backup names them. */
export async function createDatabases(name, owner) {
  const Tags = tagsOf(owner);
  const aurora = { DBClusterIdentifier: name, Engine: 'aurora-postgresql' };
  await rds.send(new CreateDBClusterCommand({ ...aurora, ...LOGIN, Tags, Port: 5440, StorageEncrypted: true }));
  const writer = { DBInstanceIdentifier: `${name}-writer`, DBInstanceClass: 'db.r6g.large' };
  await rds.send(new CreateDBInstanceCommand({ ...aurora, ...writer }));
  const instance = { DBInstanceIdentifier: name, DBInstanceClass: 'db.t4g.small', Engine: 'postgres' };
  await rds.send(
    new CreateDBInstanceCommand({ ...instance, ...LOGIN, Tags, AllocatedStorage: 20, StorageEncrypted: true }),
  );
  return [{ rdsCluster: name }, { rdsInstance: name }, await createTable(name, owner)];
}

export async function createTable(name, owner) {
  const { TableDescription } = await dynamodb.send(
    new CreateTableCommand({
      TableName: name,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: [{ AttributeName: 'id', KeyType: 'HASH' }],
      AttributeDefinitions: [{ AttributeName: 'id', AttributeType: 'S' }],
    }),
  );
  await eventually(() => dynamodb.send(new PutItemCommand({ TableName: name, Item: { id: { S: 'kept' } } })));
  await dynamodb.send(new TagResourceCommand({ ResourceArn: TableDescription.TableArn, Tags: tagsOf(owner) }));
  return { dynamoTable: name };
}
