import { EtcdClient } from '../../functions/etcd/client.js';
import { etcdCapability } from '../../functions/etcd/definition.js';
import { namesOf } from '../../functions/etcd/names.js';
import { etcdWith } from '../../functions/etcd/reconciler.js';
import { Snapshots } from '../../functions/etcd/snapshots.js';
import { objectStore } from './aws/bucket.js';
import { eventually } from './eventually.js';
import { openssl } from './openssl.js';
import { Rig } from './rig.js';

export const KIND = 'EtcdCluster';

const credentialsByHost = new Map();

function credentialsFor(host) {
  if (!credentialsByHost.has(host)) {
    const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=test -addext subjectAltName=DNS:${host} -out c -keyout k`;
    const [cert, key] = openssl(command, {}, ['c', 'k']).files;
    credentialsByHost.set(host, { ca: cert, cert, key });
  }
  return credentialsByHost.get(host);
}

/** The members are the simulated node's. The rig gives them a certificate, since it runs no other capability. */
export class EtcdRig extends Rig {
  timeLimit = 300_000;
  credentials = new Map();

  equip() {
    this.objects = objectStore();
    this.work = etcdWith({ snapshots: new Snapshots(this.objects), nodeImage: 'node:20', dial: this.world.dialEtcd });
    return { capability: etcdCapability, ...this.work };
  }

  namesOf(name) {
    return namesOf({ namespace: this.place.namespace, name });
  }

  async apply(spec = {}, name = 'locks') {
    const { serviceHost, serverSecret, clientSecret } = this.namesOf(name);
    if (!this.credentials.has(name)) {
      const { cert, key } = this.credentials.set(name, credentialsFor(serviceHost)).get(name);
      for (const secret of [serverSecret, clientSecret])
        await this.place.create('Secret', secret, { stringData: { 'ca.crt': cert, 'tls.crt': cert, 'tls.key': key } });
    }
    await this.place.create(KIND, name, { spec: { version: '3.4.16', ...spec } });
  }

  async locks(spec, name = 'locks') {
    await this.apply(spec, name);
    await this.reach(undefined, name);
  }

  /** Reconciles until the Ready condition is as expected. */
  reach(expected = { status: 'True', message: expect.not.stringContaining('Plan') }, name = 'locks') {
    return eventually(async () => {
      this.pass('1s');
      await this.reconcile(name);
      expect(await this.place.ready(name, KIND)).toEqual(expect.objectContaining(expected));
    });
  }

  async status(name = 'locks') {
    return (await this.place.get(KIND, name)).status;
  }

  async members(name) {
    return (await this.status(name)).members.map((each) => each.replace(/^.*?-etcd-/, ''));
  }

  client(name = 'locks') {
    const send = (request) => this.place.kube.request({ ...request, method: 'GET' });
    return new EtcdClient(this.world.dialEtcd(send, this.namesOf(name), this.credentials.get(name)));
  }

  async call(path, input, name = 'locks') {
    return this.client(name).call(this.namesOf(name).ordinalIn((await this.status(name)).leader), path, input);
  }

  fill() {
    return this.call('kv/put', { key: 'a2V5', value: 'kept' });
  }

  async value(name) {
    return (await this.call('kv/range', { key: 'a2V5' }, name)).kvs?.[0].value;
  }

  async loseVolume(ordinal) {
    const { member, pod } = this.namesOf('locks');
    const { uid } = (await this.place.get('Pod', pod(ordinal))).metadata;
    await this.place.delete('PersistentVolumeClaim', member(ordinal));
    await this.place.delete('Pod', pod(ordinal));
    await eventually(async () => expect((await this.place.get('Pod', pod(ordinal)))?.metadata.uid).not.toBe(uid));
  }

  /** What it has done to members, in order. */
  async deeds() {
    const actions = ['addLearner', 'promoteLearner', 'removeMember', 'moveLeader', 'evictPod', 'takeSnapshot'];
    return (await this.audit())
      .filter(
        ({ action, outcome, after }) =>
          actions.includes(action) && outcome === 'Succeeded' && !String(after).startsWith('refused'),
      )
      .map(({ action, target }) => `${action} ${/-etcd-(\d+)/.exec(target)?.[1] ?? ''}`.trim());
  }
}
