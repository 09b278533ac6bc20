import {
  CreateSecretCommand,
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { secretsCapability } from '../../functions/secrets/definition.js';
import { ParameterStore } from '../../functions/secrets/parameters.js';
import { secretsWith } from '../../functions/secrets/reconciler.js';
import { SecretStore } from '../../functions/secrets/store.js';
import { awsClient } from './aws/client.js';
import { Rig } from './rig.js';

const valueOf = (value) => (Buffer.isBuffer(value) ? { SecretBinary: value } : { SecretString: value });

const tagsOf = (owner, more) => {
  const entries = Object.entries({ ...(owner && { 'outrigger.dev/owner': owner }), ...more });
  return entries.length > 0 ? entries.map(([Key, Value]) => ({ Key, Value })) : undefined;
};

export class SecretsRig extends Rig {
  /** The names of the commands that were sent to Secrets Manager. */
  awsCalls = [];

  /** Rigs that share secrets share `dates`, by which versions keep a rig's time. */
  equip({ dates = new Map() }) {
    const dated = async (name, _, send) => {
      this.awsCalls.push(name);
      const output = await send();
      const version = `${output.ARN} ${output.VersionId}`;
      if (!dates.has(version)) dates.set(version, this.now);
      return { ...output, CreatedDate: dates.get(version) };
    };
    Object.assign(this, { dates, client: awsClient(SecretsManagerClient, { around: dated }) });
    return {
      capability: secretsCapability,
      ...(this.work = secretsWith(
        new SecretStore(this.client, this.world.home.keyArn),
        new ParameterStore(awsClient(SSMClient)),
      )),
    };
  }

  /** A name that is this namespace's. */
  id(name) {
    return `outrigger/${this.cluster.alias}/${this.place.namespace}/${name}`;
  }

  store(Name, value, owner, tags) {
    const Tags = tagsOf(owner, tags);
    return this.client.send(new CreateSecretCommand({ Name, Tags, ...valueOf(value) }));
  }

  /** Creates or changes a parameter. */
  parameter(Name, Value, owner, tags) {
    const Tags = tagsOf(owner, tags);
    return awsClient(SSMClient).send(
      new PutParameterCommand({ Name, Value, Type: 'SecureString', Tags, Overwrite: !Tags }),
    );
  }

  put(SecretId, value) {
    return this.client.send(new PutSecretValueCommand({ SecretId, ...valueOf(value) }));
  }

  /** Its JSON at a stage, if it has that. */
  async stored(SecretId, VersionStage = 'AWSCURRENT') {
    const found = await this.client.send(new GetSecretValueCommand({ SecretId, VersionStage })).catch(() => undefined);
    return found && JSON.parse(found.SecretString);
  }

  /** The ManagedSecret app, for the Secret app. */
  async manage(sources, spec, metadata) {
    await this.place.create('ManagedSecret', 'app', { metadata, spec: { secretName: 'app', sources, ...spec } });
    await this.reconcile('app');
    return this.ready();
  }

  ready() {
    return this.place.ready('app', 'ManagedSecret');
  }

  async data(encoding = 'utf8') {
    const { data } = (await this.place.secret('app')) ?? {};
    return (
      data &&
      Object.fromEntries(
        Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString(encoding)]),
      )
    );
  }

  /** The Deployment web, which takes its variables from the Secret app. */
  async dependent() {
    await this.place.workload('web', {
      pod: { volumes: [], containers: [{ name: 'app', image: 'app:1', envFrom: [{ secretRef: { name: 'app' } }] }] },
    });
    await this.place.rolledOut();
  }
}
