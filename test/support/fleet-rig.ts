import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { fleetCapability } from '../../functions/fleet/definition.js';
import { Members } from '../../functions/fleet/members.js';
import { Orders } from '../../functions/fleet/orders.js';
import { fleetWith } from '../../functions/fleet/reconcilers.js';
import { Revisions } from '../../functions/fleet/revisions.js';
import { Flags } from '../../functions/fleet/rollout/flags.js';
import { outward } from '../../shared/testing/index.js';
import { objectStore } from './aws/bucket.js';
import { awsClient } from './aws/client.js';
import { PlatformRig } from './platform-rig.js';

export const configMap = (name, data = { key: 'value' }, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  data,
  metadata: { name, ...metadata },
});

/** A fleet of one cluster, which is its own hub. */
export class FleetRig extends PlatformRig {
  equip({ isHub = true }) {
    const { table } = this;
    this.objects = objectStore();
    this.ssm = awsClient(SSMClient);
    const putEvents = (_, [{ type, detail }]) =>
      outward(
        { service: 'queue', name: 'send', isWrite: true },
        async () => (this.send(detail.name ? detail : { type }), []),
      );
    this.ports = {
      hub: isHub ? this.cluster.alias : 'other',
      objects: this.objects,
      cloudWatch: this.startCloudWatch(),
      members: new Members([this.cluster], table, putEvents),
      orders: new Orders(table),
      revisions: new Revisions(this.objects),
      flags: new Flags(this.ssm),
    };
    this.work = fleetWith(this.ports);
    return { capability: fleetCapability, ...this.work };
  }

  roll(manifests, spec = {}) {
    return this.apply({ source: { manifests }, waves: [{}], namespace: this.name, ...spec });
  }

  setFlag(name, Value, Type = 'String') {
    return this.ssm.send(new PutParameterCommand({ Name: `/${this.name}/${name}`, Value, Type, Overwrite: true }));
  }

  async configMaps() {
    const found = (await this.place.list('ConfigMap')).filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt');
    return Object.fromEntries(found.map(({ metadata, data }) => [metadata.name, data]));
  }
}
