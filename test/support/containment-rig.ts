import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { fromOutside } from '../../events/outside.js';
import { archiveIn } from '../../functions/containment/archive.js';
import { containmentCapability } from '../../functions/containment/definition.js';
import { Functions } from '../../functions/containment/functions.js';
import { containmentWith } from '../../functions/containment/reconcilers.js';
import { arnOf } from '../../sandbox/aws/account.js';
import { Alarms } from '../../sandbox/aws/alarms.js';
import { cloudWatch } from '../../sandbox/aws/cloudwatch.js';
import { Emulator } from '../../sandbox/aws/service.js';
import { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import { rolloutOf } from '../../shared/workloads/workload.js';
import { Place } from './cluster.js';
import { eventually } from './eventually.js';
import { checkStatus } from './invariants.js';
import { observed, outward, Rig } from './rig.js';
import { createNode } from './runbook-steps.js';
import { awsConfig, state } from './shared-sandbox.js';
import { requestHandlerFor } from './stand-ins.js';

export const web = { targetRef: { kind: 'Deployment', name: 'web' } };

/** The sandbox's CloudWatch, with alarms that keep the rig's time. */
const cloudWatchClientOf = (alarms) =>
  new CloudWatchClient({
    ...awsConfig(),
    requestHandler: requestHandlerFor(cloudWatch(alarms, new Emulator(state.url))),
  });

export class ContainmentRig extends Rig {
  equip() {
    const { archive: objects, clock, notify } = this;
    this.alarms = new Alarms(async (entry) => this.deliver((this.lastAlarmEvent = entry)), { now: clock });
    this.cloudWatch = observed('cloudwatch', cloudWatchClientOf(this.alarms));
    const inBucket = (name, work) => outward({ service: 'bucket', name, isWrite: name === 'put' }, async () => work());
    const bucket = {
      name: 'bucket',
      put: (key, body) => inBucket('put', () => void objects.set(key, body)),
      get: (key) => inBucket('get', () => objects.get(key)),
    };
    const ports = {
      cloudWatch: new CloudWatch(this.cloudWatch, clock),
      functions: new Functions(observed('lambda', new LambdaClient(awsConfig())), arnOf('sns', 'topic'), 'outrigger'),
      archive: archiveIn(bucket),
      notify,
    };
    return { capability: containmentCapability, ...(this.work = containmentWith(ports)) };
  }

  /** A rig in outrigger-system, with a tenant and a node of its own. It must be `dismiss`ed. */
  static async ofThePlatform() {
    const { place: tenant } = await ContainmentRig.create();
    const rig = new ContainmentRig(new Place(state, tenant.alias, 'outrigger-system'), {});
    await createNode(tenant);
    return Object.assign(rig, { tenant, node: tenant.namespace });
  }

  async dismiss() {
    await this.place.delete('Node', this.node);
    await this.place.clear(containmentCapability.kinds);
  }

  get owner() {
    return `${this.cluster.alias}/${this.place.namespace}`;
  }

  /** Queues an event of CloudWatch's. */
  deliver({ Source, DetailType, Detail }) {
    const message = { source: Source, 'detail-type': DetailType, time: '', detail: JSON.parse(Detail) };
    for (const { detail } of fromOutside(message, 'outrigger', [this.cluster.alias])) this.send({ source: detail });
  }

  /** Sets an alarm's state, making it as the namespace's if need be. Its event stays queued. */
  async setAlarm(name, value, fields = {}) {
    const Tags = [{ Key: 'outrigger.dev/owner', Value: this.owner }];
    this.pass('1s');
    await this.alarms.setState(
      this.alarms.find(name) ?? this.alarms.put({ AlarmName: name, Tags, ...fields }),
      value,
      'Test',
    );
  }

  async alarm(name, value, fields) {
    await this.setAlarm(name, value, fields);
    await this.drain();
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
