import { ALARM_EVENT } from '../../events/outside.js';
import type { SandboxClock } from '../clock.js';
import { arnOf } from './account.js';
import type { Entry } from './eventbridge.js';
import type { Publish } from './sns.js';

export const ALARM_STATES = ['OK', 'ALARM', 'INSUFFICIENT_DATA'] as const;
export type AlarmState = (typeof ALARM_STATES)[number];

export interface AlarmInput {
  AlarmName: string;
  /** Only a composite alarm has one. */
  AlarmRule?: string;
  /** Only a log alarm has one. */
  ScheduledQueryConfiguration?: object;
  AlarmDescription?: string;
  AlarmActions?: string[];
  OKActions?: string[];
  ActionsEnabled?: boolean;
  ActionsSuppressor?: string;
  Tags?: { Key: string; Value: string }[];
}

interface Alarm extends AlarmInput {
  AlarmArn: string;
  StateValue: AlarmState;
  StateReason: string;
  /** In epoch seconds, as the JSON protocol has it. */
  StateUpdatedTimestamp: number;
  StateTransitionedTimestamp: number;
}

/** CloudWatch's alarms, since moto's have no composites and send no events. Only `setState` changes their state. */
export class Alarms {
  /** The alarms that a mute rule covers just now. They still change state, and send events. */
  readonly muted = new Set<string>();
  private readonly alarms = new Map<string, Alarm>();

  constructor(
    private readonly putEvent: (entry: Entry) => Promise<unknown>,
    private readonly clock: SandboxClock,
    private readonly publish?: Publish,
  ) {}

  find(nameOrArn: string): Alarm | undefined {
    return this.alarms.get(nameOrArn.replace(arnOf('cloudwatch', 'alarm:'), ''));
  }

  /** As in CloudWatch, putting one again keeps its state and its tags. */
  put(input: AlarmInput): Alarm {
    const now = this.seconds();
    const { StateValue, StateReason, StateUpdatedTimestamp, StateTransitionedTimestamp, Tags } = this.find(
      input.AlarmName,
    ) ?? {
      StateValue: 'INSUFFICIENT_DATA',
      StateReason: 'Unchecked: Initial alarm creation',
      StateUpdatedTimestamp: now,
      StateTransitionedTimestamp: now,
      Tags: input.Tags,
    };
    const alarm: Alarm = {
      ActionsEnabled: true,
      ...input,
      AlarmArn: arnOf('cloudwatch', `alarm:${input.AlarmName}`),
      StateValue,
      StateReason,
      StateUpdatedTimestamp,
      StateTransitionedTimestamp,
      Tags,
    };
    this.alarms.set(input.AlarmName, alarm);
    return alarm;
  }

  delete(name: string): void {
    this.alarms.delete(name);
  }

  describe(names: string[] | undefined, types: string[]) {
    const found = [...this.alarms.values()]
      .filter(({ AlarmName }) => names?.includes(AlarmName) ?? true)
      .map((alarm) => ({ ...alarm, Tags: undefined, ActionsSuppressedBy: this.suppressionOf(alarm) }));
    const ofType = (type: string) => found.filter((alarm) => types.includes(type) && typeOf(alarm) === type);
    return {
      MetricAlarms: ofType('MetricAlarm'),
      CompositeAlarms: ofType('CompositeAlarm'),
      LogAlarms: ofType('LogAlarm'),
    };
  }

  async setState(alarm: Alarm, value: AlarmState, reason: string): Promise<void> {
    const previousState = stateOf(alarm);
    Object.assign(alarm, { StateValue: value, StateReason: reason, StateUpdatedTimestamp: this.seconds() });
    if (value === previousState.value) return;
    alarm.StateTransitionedTimestamp = alarm.StateUpdatedTimestamp;
    const state = { ...stateOf(alarm), actionsSuppressedBy: this.suppressionOf(alarm) };
    await this.putEvent({
      Source: ALARM_EVENT.source,
      DetailType: ALARM_EVENT.type,
      Resources: [alarm.AlarmArn],
      Detail: JSON.stringify({ alarmName: alarm.AlarmName, state, previousState }),
    });
    await this.takeActions(alarm, previousState.value);
  }

  private async takeActions(alarm: Alarm, OldStateValue: AlarmState): Promise<void> {
    const { AlarmName, AlarmArn, AlarmDescription = null, ActionsEnabled } = alarm;
    if (!ActionsEnabled || this.suppressionOf(alarm) || this.muted.has(AlarmName)) return;
    const { value: NewStateValue, reason: NewStateReason, timestamp: StateChangeTime } = stateOf(alarm);
    const change = { NewStateValue, NewStateReason, StateChangeTime, OldStateValue };
    const Message = JSON.stringify({ AlarmName, AlarmArn, AlarmDescription, ...change });
    const topics = { ALARM: alarm.AlarmActions, OK: alarm.OKActions, INSUFFICIENT_DATA: [] }[NewStateValue];
    for (const TopicArn of topics ?? [])
      await this.publish?.({ TopicArn, Subject: `${NewStateValue}: "${AlarmName}"`.slice(0, 100), Message });
  }

  private suppressionOf({ ActionsSuppressor = '' }: Alarm): string | undefined {
    return this.find(ActionsSuppressor)?.StateValue === 'ALARM' ? 'Alarm' : undefined;
  }

  private seconds(): number {
    return this.clock.now().getTime() / 1000;
  }
}

const typeOf = ({ AlarmRule, ScheduledQueryConfiguration }: AlarmInput): string =>
  AlarmRule ? 'CompositeAlarm' : ScheduledQueryConfiguration ? 'LogAlarm' : 'MetricAlarm';

const stateOf = ({ StateValue, StateReason, StateUpdatedTimestamp }: Alarm) => ({
  value: StateValue,
  reason: StateReason,
  timestamp: new Date(StateUpdatedTimestamp * 1000).toISOString().replace('Z', '+0000'),
});
