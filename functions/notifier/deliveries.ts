import type { Table } from '../../shared/aws/table.js';
import { type Route, takes } from '../../shared/notifications/routes.js';
import { ITEM_FORMAT, partitions, TTL_ATTRIBUTE } from '../../shared/store/partitions.js';
import { setAttributes } from '../../shared/store/update.js';
import { DAY, MINUTE, SECOND } from '../../shared/time/duration.js';
import type { Message } from './message.js';

/** Longer than an invocation. */
const LEASE = 35 * SECOND;
/** A notice with the same id is a copy only for this long. Later, the same thing has happened again. */
const COPIES_WITHIN = 10 * MINUTE;
const KEPT_FOR = { message: 15 * DAY, incident: 400 * DAY };

/** The last message about one incident that a route has had. */
export type LastDelivery = Pick<Message, 'id' | 'at' | 'state'>;

/** A retry can arrive after the message that supersedes it. A late trigger would reopen a resolved incident. */
export const isOutdated = (message: Message, last?: LastDelivery): boolean =>
  last !== undefined && (last.at > message.at || (last.id === message.id && message.at - last.at < COPIES_WITHIN));

/**
 * A chat hears of the end only if it heard of the beginning. PagerDuty ignores a needless resolve, and may have opened
 * an incident without our seeing its answer.
 */
export const needsResolution = (route: Route, message: Message, last?: LastDelivery): boolean =>
  last?.state === 'firing' || (route.service === 'pagerDuty' && takes(route, message));

/** Keeps the messages about one incident in order on one route. */
export class Delivery {
  private readonly key;

  constructor(
    private readonly table: Table,
    route: Route,
    private readonly message: Message,
  ) {
    this.key = { pk: partitions.deliveries(route.name), sk: message.key };
  }

  /** Returns undefined if another invocation is sending about the same incident. */
  async lease(now: Date): Promise<{ last?: LastDelivery } | undefined> {
    const time = now.getTime();
    const change = `SET leaseUntil = :until, #format = :format, ${TTL_ATTRIBUTE} = if_not_exists(${TTL_ATTRIBUTE}, :expiry)`;
    const condition = 'attribute_not_exists(leaseUntil) OR leaseUntil < :now';
    const values = { ':now': time, ':until': time + LEASE, ':format': ITEM_FORMAT, ':expiry': this.expiry };
    return this.table.update(this.key, change, { condition, values }, 'ALL_NEW');
  }

  release({ isSettled }: { isSettled: boolean }): Promise<void> {
    const { id, at, state } = this.message;
    const settled = isSettled && { last: { id, at, state }, [TTL_ATTRIBUTE]: this.expiry };
    return setAttributes(this.table, this.key, { ...settled, leaseUntil: null });
  }

  private get expiry(): number {
    const { at, state, id, key } = this.message;
    return Math.ceil((at + (state === 'firing' && key !== id ? KEPT_FOR.incident : KEPT_FOR.message)) / SECOND);
  }
}
