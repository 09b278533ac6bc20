import { arnOf } from '../../../sandbox/aws/account.js';
import { found, refusal } from './operations.js';

/** Users' tables and their backups, with no items. Outrigger's own table is a `MemoryTable`. */
export function dynamoDb(newId) {
  const [tables, backups] = [new Map(), new Map()];
  const existing = (name) =>
    found(tables.get(name.split('/').at(-1)), 'ResourceNotFoundException', 'There is no such table.');
  const backupOf = (arn) => found(backups.get(arn), 'BackupNotFoundException', 'There is no such backup.');

  function create(TableName, whenPresent) {
    if (tables.has(TableName)) throw refusal(whenPresent, `${TableName} exists.`);
    tables.set(TableName, { TableArn: arnOf('dynamodb', `table/${TableName}`), TableStatus: 'ACTIVE', Tags: [] });
    return { TableDescription: existing(TableName) };
  }

  return {
    CreateTable: ({ TableName }) => create(TableName, 'ResourceInUseException'),
    PutItem: ({ TableName }) => void existing(TableName),
    DescribeTable: ({ TableName }) => ({ Table: existing(TableName) }),
    TagResource: ({ ResourceArn, Tags }) => void existing(ResourceArn).Tags.push(...Tags),
    ListTagsOfResource: ({ ResourceArn }) => ({ Tags: existing(ResourceArn).Tags }),
    CreateBackup({ TableName, BackupName }) {
      const BackupArn = `${existing(TableName).TableArn}/backup/${newId(16)}`;
      return {
        BackupDetails: backups
          .set(BackupArn, { TableName, BackupName, BackupArn, BackupStatus: 'AVAILABLE' })
          .get(BackupArn),
      };
    },
    ListBackups: ({ TableName }) => ({
      BackupSummaries: [...backups.values()].filter((each) => each.TableName === TableName),
    }),
    DeleteBackup: ({ BackupArn }) => void backups.delete(backupOf(BackupArn).BackupArn),
    RestoreTableFromBackup: ({ BackupArn, TargetTableName }) =>
      backupOf(BackupArn) && create(TargetTableName, 'TableAlreadyExistsException'),
  };
}
