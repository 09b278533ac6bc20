import { Stack } from 'aws-cdk-lib';
import type { PolicyStatementProps } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { Construct } from 'constructs';

export const keyVia = (
  scope: Construct,
  { keyArn }: Pick<IKey, 'keyArn'>,
  service: string,
  region = Stack.of(scope).region,
): PolicyStatementProps => ({
  resources: [keyArn],
  conditions: { StringEquals: { 'kms:ViaService': `${service}.${region}.amazonaws.com` } },
});
