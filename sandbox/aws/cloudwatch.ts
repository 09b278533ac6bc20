import { gunzipSync } from 'node:zlib';
import { jsonIn, jsonReply, type Reply } from '../host/network.js';
import { ALARM_STATES, type AlarmInput, type Alarms, type AlarmState } from './alarms.js';
import type { EmbeddedMetrics } from './embedded-metrics.js';
import type { GetInput, Metrics, PutInput } from './metrics.js';
import { awsError, type Service } from './service.js';

interface Input extends AlarmInput, PutInput, GetInput {
  AlarmNames?: string[];
  AlarmTypes?: string[];
  ResourceARN?: string;
  StateValue: AlarmState;
  StateReason: string;
}

export function cloudWatch(alarms: Alarms, metrics: Metrics, embedded?: EmbeddedMetrics): Service {
  const done = jsonReply({});
  const notFound = awsError(404, 'ResourceNotFound', 'There is no such alarm.');
  const put = (input: Input) => (alarms.put(input), done);
  const forEach =
    (change: (name: string) => unknown) =>
    ({ AlarmNames = [] }: Input) => (AlarmNames.forEach(change), done);
  const setActions = (ActionsEnabled: boolean) =>
    forEach((name) => Object.assign(alarms.find(name) ?? {}, { ActionsEnabled }));

  const operations: Record<string, (input: Input) => Reply | Promise<Reply>> = {
    PutMetricData: (input) => (metrics.put(input), done),
    GetMetricData: (input) => (embedded?.catchUp(), jsonReply(metrics.get(input))),
    ListMetrics: () => (embedded?.catchUp(), jsonReply(metrics.list())),
    PutMetricAlarm: put,
    PutCompositeAlarm: put,
    DeleteAlarms: forEach((name) => alarms.delete(name)),
    EnableAlarmActions: setActions(true),
    DisableAlarmActions: setActions(false),
    DescribeAlarms: ({ AlarmNames, AlarmTypes = ['MetricAlarm'] }) =>
      (AlarmNames?.length ?? 0) > 100
        ? awsError(400, 'ValidationError', 'AlarmNames has at most 100 members.')
        : jsonReply(alarms.describe(AlarmNames, AlarmTypes)),
    ListAlarmMuteRules: ({ AlarmName }: Partial<Input>) =>
      jsonReply({
        AlarmMuteRuleSummaries: [...alarms.muted]
          .filter((name) => AlarmName === undefined || name === AlarmName)
          .map(() => ({ Status: 'ACTIVE' })),
      }),
    async SetAlarmState({ AlarmName, StateValue, StateReason }) {
      const alarm = alarms.find(AlarmName);
      if (!ALARM_STATES.includes(StateValue))
        return awsError(400, 'ValidationError', `StateValue must be one of ${ALARM_STATES.join(', ')}.`);
      if (alarm) await alarms.setState(alarm, StateValue, StateReason);
      return alarm ? done : notFound;
    },
    ListTagsForResource({ ResourceARN = '' }) {
      const alarm = alarms.find(ResourceARN);
      return alarm ? jsonReply({ Tags: alarm.Tags ?? [] }) : notFound;
    },
    TagResource({ ResourceARN = '', Tags = [] }) {
      const alarm = alarms.find(ResourceARN);
      if (!alarm) return notFound;
      alarm.Tags = [...(alarm.Tags ?? []).filter(({ Key }) => !Tags.some((tag) => tag.Key === Key)), ...Tags];
      return done;
    },
  };

  return {
    needs: (call) => [
      {
        action: `cloudwatch:${call.operation}`,
        resource: (call.operation === 'ListTagsForResource' && jsonIn<Input>(call).ResourceARN) || '*',
      },
    ],
    handle(call) {
      if (call.operation === '*')
        return awsError(400, 'InvalidAction', "The sandbox's CloudWatch speaks only JSON. Use a newer AWS client.");
      const body = call.headers['content-encoding'] === 'gzip' ? gunzipSync(call.body) : call.body; // a long PutMetricData
      return (
        operations[call.operation]?.(jsonIn({ ...call, body })) ??
        awsError(400, 'InvalidAction', `The sandbox's CloudWatch has no ${call.operation}.`)
      );
    },
  };
}
