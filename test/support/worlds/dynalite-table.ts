import { paginateScan } from '@aws-sdk/client-dynamodb';
import { unmarshall } from '@aws-sdk/util-dynamodb';
import { dynamoDb } from '../../../sandbox/aws/dynamodb.js';
import { Stacks } from '../../../sandbox/cloudformation/stacks.js';
import { DynamoDbTable } from '../../../shared/aws/dynamodb-table.js';
import { collect } from '../../../shared/collections.js';
import { configFor, withoutNetworking } from '../aws/client.js';
import { TABLE_SHAPE } from './table-shape.js';

/** An empty table in dynalite, in this process, behind the client that is deployed. */
export async function dynaliteTable() {
  const { service, table: provider } = dynamoDb(new Stacks());
  await provider.put({ name: 'outrigger', properties: TABLE_SHAPE });
  const table = new DynamoDbTable('outrigger', configFor(service));
  withoutNetworking(table.client);
  return table;
}

export const itemsIn = async ({ client, name }) =>
  (await collect(paginateScan({ client }, { TableName: name }))).flatMap(({ Items }) =>
    Items.map((item) => unmarshall(item)),
  );
