import {
  CloudWatchClient,
  DeleteAlarmsCommand,
  PutMetricAlarmCommand,
  SetAlarmStateCommand,
} from '@aws-sdk/client-cloudwatch';
import { runbooks } from '../../functions/containment/definition.js';
import { ignoring } from '../../shared/aws/errors.js';
import { tagList } from '../../shared/aws/tags.js';
import { collect } from '../../shared/collections.js';
import { deployments, pods } from '../../shared/kube/builtins.js';
import type { Manifest } from '../../shared/kube/objects.js';
import { OWNER_TAG } from '../../shared/ownership.js';
import { isReady } from '../../shared/workloads/workload.js';
import { IDLE, podTemplate, troubleOf } from './pods.js';
import { untilRun } from './runs.js';
import type { Check, Scratch } from './scratch.js';

const NAME = 'web';

const deploymentOf = (scratch: Scratch, release: string): Manifest => ({
  apiVersion: deployments.apiVersion,
  kind: deployments.kind,
  metadata: { namespace: scratch.namespace, name: NAME },
  spec: {
    selector: { matchLabels: { app: NAME } },
    template: podTemplate(scratch, NAME, IDLE, { container: { env: [{ name: 'RELEASE', value: release }] } }),
  },
});

const untilServing = (scratch: Scratch, release: string): Promise<void> =>
  scratch.until(`the pods of the ${release} release`, async () => {
    const all = await collect(scratch.kube.list(pods, { namespace: scratch.namespace, labelSelector: `app=${NAME}` }));
    const isServing = all.every((pod) => isReady(pod) && pod.spec.containers[0]?.env?.[0]?.value === release);
    return (all.length > 0 && isServing) || all.map(troubleOf).find(Boolean);
  });

export const rollback: Check = {
  kind: runbooks,
  creates:
    'A CloudWatch alarm with no actions, at $0.10 a month, a Runbook, and a Deployment that must run well for ten minutes.',
  async run(scratch) {
    const { namespace: AlarmName, cluster } = scratch;
    const client = new CloudWatchClient(scratch.awsConfig);
    const setAlarm = (StateValue: 'OK' | 'ALARM') =>
      client.send(new SetAlarmStateCommand({ AlarmName, StateValue, StateReason: 'Set by outrigger verify.' }));
    scratch.willRemove(`the alarm ${AlarmName}`, () =>
      client.send(new DeleteAlarmsCommand({ AlarmNames: [AlarmName] })).catch(ignoring('ResourceNotFound')),
    );
    await client.send(
      new PutMetricAlarmCommand({
        AlarmName,
        Tags: tagList({ [OWNER_TAG]: `${cluster}/${scratch.namespace}` }),
        Namespace: 'OutriggerVerify',
        MetricName: 'Unused',
        Statistic: 'Sum',
        Period: 60,
        EvaluationPeriods: 1,
        // The metric has no data, so the alarm keeps the state that it is given.
        Threshold: 0,
        ComparisonOperator: 'GreaterThanThreshold',
        TreatMissingData: 'ignore',
      }),
    );
    await setAlarm('OK');

    await scratch.kube.apply(deployments, deploymentOf(scratch, 'good'));
    await untilServing(scratch, 'good');
    const steps = [{ rollback: { targetRef: { kind: deployments.kind, name: NAME } } }];
    await scratch.create(runbooks, 'rollback', { triggers: [{ alarm: AlarmName }], steps });
    await scratch.untilReady(runbooks, 'rollback');

    await scratch.kube.apply(deployments, deploymentOf(scratch, 'bad'));
    await untilServing(scratch, 'bad');
    await setAlarm('ALARM');
    await untilRun(scratch, 'rollback', 'Succeeded');
    await untilServing(scratch, 'good');
    await setAlarm('OK');
    return 'An alarm fired after a release, and the pods of the release before it came back.';
  },
};
