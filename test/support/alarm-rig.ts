import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { fromOutside } from '../../events/outside.js';
import { Alarms } from '../../sandbox/aws/alarms.js';
import { cloudWatch } from '../../sandbox/aws/cloudwatch.js';
import { Metrics } from '../../sandbox/aws/metrics.js';
import { CloudWatch } from '../../shared/monitoring/cloudwatch.js';
import { clientOfService } from './aws/client.js';
import { Rig } from './rig.js';

/** With a CloudWatch of its own, whose alarms and metrics keep the rig's time. */
export class AlarmRig extends Rig {
  /** Gives the port, for `equip`. */
  startCloudWatch(options) {
    const clock = { now: this.clock };
    this.alarms = new Alarms(async (entry) => this.deliver((this.lastAlarmEvent = entry)), clock);
    this.metrics = new Metrics(clock);
    this.cloudWatch = clientOfService(CloudWatchClient, cloudWatch(this.alarms, this.metrics));
    return new CloudWatch(this.cloudWatch, this.clock, options);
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
}
