import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { canariesCapability } from '../../functions/canaries/definition.js';
import { TargetGroups } from '../../functions/canaries/deployment/routers/target-groups.js';
import { Aliases } from '../../functions/canaries/lambda/aliases.js';
import { canariesWith } from '../../functions/canaries/reconciler.js';
import { AlarmRig } from './alarm-rig.js';
import { awsClient } from './aws/client.js';
import { aliasOf, createFunction, lambda } from './functions.js';
import { createLoadBalancer } from './load-balancer.js';
import { controllersRest, createWeb, setImage, trafficIn } from './web.js';

export const GOOD = { requests: 200, errors: 1, p95: 100 };
export const BAD = { ...GOOD, errors: 20 };
export const READY = {
  conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'True' })]),
};

/** For the Canary "web". */
export class CanaryRig extends AlarmRig {
  equip() {
    this.work = canariesWith({
      aliases: new Aliases(lambda, this.world.home.keyArn, 'outrigger'),
      targetGroups: new TargetGroups(awsClient(ElasticLoadBalancingV2Client)),
      cloudWatch: this.startCloudWatch(),
      clock: this.clock,
    });
    return { capability: canariesCapability, ...this.work };
  }

  /** A function whose alias is at version 1, beside a version 2. Gives a Canary's spec. */
  async function() {
    this.functionName = await createFunction(this.owner);
    await this.publish();
    return { lambda: { functionName: this.functionName, alias: 'live' } };
  }

  publish() {
    return this.world.publishVersion(this.functionName, {});
  }

  alias() {
    return aliasOf(this.functionName);
  }

  /** A Deployment that is judged by the alarm "slo". Gives a Canary's spec. */
  async deployment(router, workload, isRegistered = true) {
    this.router = router;
    const spec = await createWeb(this.place, router, workload);
    if (router === 'ingress') this.groups = await createLoadBalancer(this.place);
    if (isRegistered) await this.groups?.['web-canary'].register();
    await this.place.rolledOut();
    await this.alarm('slo', 'OK');
    return { ...spec, analysis: { minRequests: 0, checks: [{ alarm: 'slo' }] } };
  }

  traffic(label) {
    return trafficIn(this.place, this.router, label);
  }

  /** Gives a list, and from now on notes in it where the traffic goes after each write and each step. */
  watchTraffic() {
    const history = [];
    this.beforeStep = async () => {
      const traffic = await this.traffic();
      if (JSON.stringify(traffic) !== JSON.stringify(history.at(-1))) history.push(traffic);
    };
    this.around = async (call, send) => {
      const answer = await send();
      if (call.service === 'kube' && call.isWrite && !/events|canaries/.test(call.name)) await this.beforeStep();
      return answer;
    };
    return history;
  }

  async canary(spec, analysis = {}) {
    await this.place.create('Canary', 'web', { spec: { ...spec, analysis: { ...spec.analysis, ...analysis } } });
    await this.reconcile('web');
  }

  /** The Deployment, under a Canary that is at rest. */
  async held(router, { workload, analysis, ...more } = {}) {
    await this.canary({ ...(await this.deployment(router, workload)), ...more }, analysis);
    await this.reach(READY);
  }

  /** The same, with a fifth of the traffic on app:2. */
  async releasing(router, options = {}) {
    await this.held(router, { ...options, analysis: { stepWeights: [20, 50], ...options.analysis } });
    await setImage(this.place, 'app:2');
    await this.reach({ weight: 20 });
  }

  put(Namespace, dimensions, values) {
    const Dimensions = Object.entries(dimensions).map(([Name, Value]) => ({ Name, Value }));
    const MetricData = Object.entries(values).map(([MetricName, Value]) => ({ MetricName, Value, Dimensions }));
    this.metrics.put({ Namespace, MetricData });
  }

  /** What versions serve now, by number. "all" is the alias as a whole. */
  serve(versions) {
    const alias = { FunctionName: this.functionName, Resource: `${this.functionName}:live` };
    for (const [version, { requests, errors, p95 }] of Object.entries(versions)) {
      const dimensions = version === 'all' ? alias : { ...alias, ExecutedVersion: version };
      this.put('AWS/Lambda', dimensions, { Invocations: requests, Errors: errors, Duration: p95 });
    }
  }

  /** So many minutes of that traffic, each with its judgement and the step that may follow. */
  async minutes(count, versions = {}) {
    for (let minute = 0; minute < count; minute++) {
      this.serve(versions);
      await this.sweep('1m');
      for (const moment of ['1s', '1s']) await this.sweep(moment);
    }
  }

  async status() {
    return (await this.place.get('Canary', 'web'))?.status;
  }

  ready() {
    return this.place.ready('web', 'Canary');
  }

  /** Lets time pass by `step`, with the cluster's controllers at rest each time, until the status holds that. */
  async reach(expected, step = '31s') {
    for (let count = 0; ; count++) {
      await controllersRest(this.place);
      await this.beforeStep?.();
      this.pass(step);
      await this.reconcile('web');
      const status = await this.status();
      try {
        return expected ? expect(status).toMatchObject(expected) : expect(status).toBeUndefined();
      } catch (error) {
        if (count >= 40) throw new Error(`${error.message}\n${JSON.stringify(status, null, 1)}`, { cause: error });
      }
    }
  }

  /** Without their finalizers, which no function is there to take off. */
  async forgetAll() {
    for (const { metadata } of await this.place.list('Canary'))
      await this.place.patch('Canary', metadata.name, { metadata: { finalizers: null } });
  }
}
