import { randomUUID } from 'node:crypto';
import {
  CreateSecretCommand,
  DeleteSecretCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { managedSecrets } from '../../functions/secrets/definition.js';
import { ignoreMissing } from '../../shared/aws/errors.js';
import { secrets, secretText } from '../../shared/kube/builtins.js';
import type { Check, Scratch } from './scratch.js';

const untilSynced = (scratch: Scratch, token: string): Promise<void> =>
  scratch.until('the Secret to have the value', async () => {
    const found = await scratch.get(secrets, 'token');
    if (found && secretText(found, 'token') === token) return true;
    return (await scratch.readyOf(managedSecrets, 'token'))?.message;
  });

export const secret: Check = {
  kind: managedSecrets,
  creates: 'A secret in Secrets Manager, at $0.40 a month for the minutes that it exists.',
  async run(scratch) {
    const client = new SecretsManagerClient(scratch.awsConfig);
    const SecretId = `outrigger/${scratch.cluster}/${scratch.namespace}/token`;
    const [first, second] = [randomUUID(), randomUUID()];
    scratch.parts.secrets.push(first, second);

    scratch.willRemove(`the secret ${SecretId}`, () =>
      client.send(new DeleteSecretCommand({ SecretId, ForceDeleteWithoutRecovery: true })).catch(ignoreMissing),
    );
    await client.send(new CreateSecretCommand({ Name: SecretId, SecretString: JSON.stringify({ token: first }) }));
    await scratch.create(managedSecrets, 'token', { secretName: 'token', sources: [{ secretId: SecretId }] });
    await untilSynced(scratch, first);
    await client.send(new PutSecretValueCommand({ SecretId, SecretString: JSON.stringify({ token: second }) }));
    await untilSynced(scratch, second);
    return 'A value in Secrets Manager reached a Secret, and so did its change.';
  },
};
