import { freePort, jsonIn, LOOPBACK } from '../host/network.js';
import type { Processes } from '../host/processes.js';
import { succeeds, waitFor } from '../host/wait.js';
import { arnOf } from './account.js';
import { Emulator, keyNeeds, type Service } from './service.js';

export async function startMoto(program: string, processes: Processes): Promise<Emulator> {
  const port = await freePort();
  const env = { MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' }; // each has a snapshot, which slows every list of them
  const server = processes.start('moto', [program, '--host', LOOPBACK, '--port', String(port)], { env });
  const moto = new Emulator(`http://${LOOPBACK}:${port}`);
  await waitFor('moto', () => {
    processes.check('moto', server);
    return succeeds(moto.call('secretsmanager', 'secretsmanager.ListSecrets', {})); // which also loads that service
  });
  return moto;
}

/** A service whose calls the gateway cannot describe to IAM. Only a right on every resource lets one through. */
export const otherService = (moto: Emulator, name: string): Service => ({
  needs: ({ operation }) => [{ action: `${name}:${operation}`, resource: '*' }],
  handle: (call) => moto.forward(call),
});

interface SecretInput {
  Name?: string;
  SecretId?: string;
  KmsKeyId?: string;
  Tags?: unknown[];
}

const KEY_ACTIONS: Record<string, string[]> = {
  CreateSecret: ['kms:GenerateDataKey', 'kms:Decrypt'],
  PutSecretValue: ['kms:GenerateDataKey'],
  GetSecretValue: ['kms:Decrypt'],
};

export const secretsManager = (moto: Emulator): Service => ({
  handle: (call) => moto.forward(call),
  async needs(call) {
    const { Name, SecretId, KmsKeyId, Tags } = jsonIn<SecretInput>(call);
    const describe = () =>
      moto.call<{ ARN?: string; KmsKeyId?: string }>('secretsmanager', 'secretsmanager.DescribeSecret', { SecretId });
    const existing = SecretId ? await describe().catch(() => undefined) : undefined;
    const name = Name ?? SecretId;
    const resource = existing?.ARN ?? (name ? arnOf('secretsmanager', `secret:${name}-AbCdEf`) : '*');
    return [
      { action: `secretsmanager:${call.operation}`, resource },
      ...(Tags?.length ? [{ action: 'secretsmanager:TagResource', resource }] : []),
      ...keyNeeds(KmsKeyId ?? existing?.KmsKeyId, 'secretsmanager', ...(KEY_ACTIONS[call.operation] ?? [])),
    ];
  },
});
