import { AUDIT_INDEX } from '../../../shared/store/partitions.js';

const keysOf = (hash, range) => [
  { AttributeName: hash, KeyType: 'HASH' },
  { AttributeName: range, KeyType: 'RANGE' },
];
const { name: IndexName, partitionKey, sortKey } = AUDIT_INDEX;

/** The keys and the index of the deployed table. A test of the templates holds it to them. */
export const TABLE_SHAPE = {
  KeySchema: keysOf('pk', 'sk'),
  AttributeDefinitions: ['pk', 'sk', partitionKey, sortKey].map((AttributeName) => ({
    AttributeName,
    AttributeType: 'S',
  })),
  GlobalSecondaryIndexes: [
    { IndexName, KeySchema: keysOf(partitionKey, sortKey), Projection: { ProjectionType: 'ALL' } },
  ],
};
