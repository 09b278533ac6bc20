// From PutSecretValue to the changed Secret in the cluster, through bus, queue and the bundled function.
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientOf } from '../dist/sandbox/client.js';
import { kubectl } from '../dist/sandbox/run.js';
import { secrets, secretText } from '../dist/shared/kube/builtins.js';
import { KubeClient } from '../dist/shared/kube/client.js';
import { connectionTo, inSandbox, reportLatency, stopwatchOn } from './support.mjs';

const NAMES = Array.from({ length: 60 }, (_, index) => `app-${index}`);
const idOf = (name) => `outrigger/sandbox/default/${name}`;

await inSandbox(async (state) => {
  const client = new SecretsManagerClient({
    endpoint: state.url,
    region: 'us-east-1',
    credentials: state.administrator,
  });
  for (const name of NAMES) await client.send(new CreateSecretCommand({ Name: idOf(name), SecretString: 'first' }));
  const items = NAMES.map((name) => ({
    apiVersion: 'outrigger.dev/v1',
    kind: 'ManagedSecret',
    metadata: { name },
    spec: { secretName: name, sources: [{ secretId: idOf(name) }] },
  }));
  await kubectl(state, ['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await kubectl(state, ['wait', '--for=condition=Ready', 'osecret', '--all', '--timeout=2m']);

  const connection = connectionTo(state);
  const kube = new KubeClient(connection);
  const watching = new AbortController();
  const time = stopwatchOn(connection, secrets, watching.signal);
  const samples = { patch: [], version: [] };
  for (const name of NAMES) {
    await clientOf(state).settle();
    const put = new PutSecretValueCommand({ SecretId: idOf(name), SecretString: 'second' });
    samples.version.push(
      await time(
        name,
        (secret) => secretText(secret, 'value') === 'second',
        () => client.send(put),
      ),
    );
    const { metadata } = await kube.get(secrets, { namespace: 'default', name });
    samples.patch.push(
      await time(
        name,
        (secret) => secret.data.other,
        () => kube.patch(secrets, metadata, { stringData: { other: 'x' } }),
      ),
    );
  }
  watching.abort();
  connection.close();
  reportLatency('new version to Secret', samples.version, samples.patch, 2000);
});
