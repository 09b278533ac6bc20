import { CloudWatchClient, PutMetricAlarmCommand } from '@aws-sdk/client-cloudwatch';
import { CreateVolumeCommand, EC2Client } from '@aws-sdk/client-ec2';
import { LambdaClient, PutFunctionConcurrencyCommand } from '@aws-sdk/client-lambda';
import { CopyDBSnapshotCommand, RDSClient } from '@aws-sdk/client-rds';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { awsConfig, cli, resourceNamed, sandbox } from '../../support/shared-sandbox.js';

// What holds for the sandbox's account as a whole.

test.each([
  [
    'a missing member',
    RDSClient,
    new CopyDBSnapshotCommand({ SourceDBSnapshotIdentifier: 'a' }),
    'TargetDBSnapshotIdentifier is required',
  ],
  ['a long name', SecretsManagerClient, new CreateSecretCommand({ Name: 'x'.repeat(513) }), 'at most 512'],
  [
    'a value beyond an enum',
    EC2Client,
    new CreateVolumeCommand({ TagSpecifications: [{ ResourceType: 'disk' }] }),
    'ResourceType must be one of',
  ],
  [
    'a number out of range',
    CloudWatchClient,
    new PutMetricAlarmCommand({ AlarmName: 'a', Period: 0 }),
    'Period must be',
  ],
  ['a pattern', SSMClient, new PutParameterCommand({ Name: 'a', Value: 'b', KeyId: 'a key' }), 'KeyId must match'],
  [
    'a REST call',
    LambdaClient,
    new PutFunctionConcurrencyCommand({ FunctionName: 'a' }),
    'ReservedConcurrentExecutions is required',
  ],
])("a request is refused by its service's model for %s", async (_, Client, command, words) => {
  await expect(new Client(awsConfig()).send(command)).rejects.toThrow(words);
});

test('the functions run on the Node release that they are deployed with', async () => {
  const { Runtime } = (await resourceNamed('AWS::Lambda::Function', 'Sweep')).properties;
  expect(`nodejs${parseInt((await sandbox.functionUsage()).sweep.nodeVersion)}.x`).toBe(Runtime);
});

test("doctor finds a new account's Lambda quota, and with none left the API does not answer", async () => {
  try {
    await sandbox.setLambdaQuota(20);
    expect(await cli('doctor --cluster sandbox')).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/✗ Lambda quota +Only 20.*\n.*at least 50/),
    });
    await sandbox.setLambdaQuota(0);
    expect(await cli('status')).toMatchObject({ code: 1, stderr: expect.stringContaining('503') });
  } finally {
    await sandbox.setLambdaQuota(1000);
  }
});

test('the installer answers the call that keeps it active', async () => {
  const { Targets } = (await resourceNamed('AWS::Events::Rule', 'KeepActive')).properties;
  await expect(sandbox.invoke(Targets[0].Arn, JSON.parse(Targets[0].Input))).resolves.toBeUndefined();
});
