import { archiveIn } from '../../functions/containment/archive.js';
import { containmentCapability } from '../../functions/containment/definition.js';
import { Functions } from '../../functions/containment/functions.js';
import { containmentWith } from '../../functions/containment/reconcilers.js';
import { arnOf } from '../../sandbox/aws/account.js';
import { outward } from '../../shared/testing/index.js';
import { rolloutOf } from '../../shared/workloads/workload.js';
import { AlarmRig } from './alarm-rig.js';
import { Place } from './cluster.js';
import { eventually } from './eventually.js';
import { lambda } from './functions.js';
import { checkStatus } from './invariants.js';
import { createNode } from './runbook-steps.js';

export const web = { targetRef: { kind: 'Deployment', name: 'web' } };

export class ContainmentRig extends AlarmRig {
  equip() {
    const { archive: objects } = this;
    this.cluster.enforcesNetworkPolicy ??= true;
    const inBucket = (name, work) => outward({ service: 'bucket', name, isWrite: name === 'put' }, async () => work());
    const bucket = {
      name: 'bucket',
      put: (key, body) => inBucket('put', () => void objects.set(key, body)),
      get: (key) => inBucket('get', () => objects.get(key)),
    };
    const ports = {
      cloudWatch: this.startCloudWatch({ readsMuteRules: true }),
      functions: new Functions(lambda, arnOf('sns', 'topic'), 'outrigger'),
      archive: archiveIn(bucket),
      clock: this.clock,
    };
    return { capability: containmentCapability, ...(this.work = containmentWith(ports)) };
  }

  /** A rig in outrigger-system, with a tenant and a node of its own. It must be `dismiss`ed. */
  static async ofThePlatform() {
    const { place: tenant } = await ContainmentRig.create();
    const rig = new ContainmentRig(new Place(tenant.state, tenant.alias, 'outrigger-system'), {});
    await createNode(tenant);
    return Object.assign(rig, { tenant, node: tenant.namespace });
  }

  async dismiss() {
    await this.place.delete('Node', this.node);
    await this.place.clear(containmentCapability.kinds);
  }

  async runbook(name, spec) {
    await this.place.create('Runbook', name, { spec });
    await this.reconcile(name);
  }

  /** Runs a Runbook by hand, as far as it goes at once. Gives the run's name. */
  async run(name, input = {}) {
    const { run } = await this.api('run', { ...this.address(name), kind: undefined, ...input });
    await this.drain();
    return run;
  }

  async undo(name) {
    await this.api('undo', { ...this.address(name), kind: undefined });
    await this.drain();
  }

  async resolve(name, input = {}) {
    const answer = await this.api('resolve', { ...this.address(name), kind: undefined, ...input });
    await this.drain();
    return answer;
  }

  evidence(name) {
    const bucket = { name: 'bucket', get: async (key) => this.archive.get(key) };
    return this.api('evidence', { ...this.address(name), kind: undefined }, { bucket });
  }

  /** Oldest first. */
  async runs() {
    const runs = await this.place.list('RunbookRun');
    runs.forEach(checkStatus);
    return runs.sort((a, b) => a.spec.createdAt.localeCompare(b.spec.createdAt));
  }

  async phases() {
    return (await this.runs()).map(({ status }) => status.phase);
  }

  async statusOf(run) {
    return (await this.place.get('RunbookRun', run)).status;
  }

  /** Lets time pass by `step`, for as long as the cluster's own controllers need, until the runs stand so. */
  reach(phases, step = '5s') {
    return eventually(async () => {
      this.pass(step);
      await this.drain();
      expect(await this.phases()).toEqual(phases);
    }, 15);
  }

  /** Changes the image of the Deployment web, and waits until its controller has done what it can. */
  async deploy(image) {
    const { spec } = await this.place.get('Deployment', 'web');
    const containers = [{ ...spec.template.spec.containers[0], image }];
    await this.place.patch('Deployment', 'web', { spec: { template: { spec: { containers } } } });
    await eventually(async () => {
      const { updated, isComplete } = rolloutOf(await this.place.get('Deployment', 'web'));
      const pods = (await this.place.list('Pod')).filter(({ status }) => status.containerStatuses?.[0].image === image);
      expect(image.endsWith(':crash') ? updated > 0 && pods.length > 0 : isComplete).toBe(true);
    });
  }

  async image() {
    return (await this.place.get('Deployment', 'web')).spec.template.spec.containers[0].image;
  }

  /** Lets what runs now prove healthy. */
  async prove() {
    await this.place.rolledOut();
    for (const wait of ['3m', '11m']) await this.sweep(wait);
  }

  /** The Deployment web, which takes its variables from the ConfigMap web. */
  async webWithConfig() {
    await this.place.create('ConfigMap', 'web', { data: { mode: 'good' } });
    const containers = [{ name: 'app', image: 'app:1', envFrom: [{ configMapRef: { name: 'web' } }] }];
    await this.place.workload('web', { pod: { containers, volumes: [] } });
    await this.place.rolledOut();
  }
}
