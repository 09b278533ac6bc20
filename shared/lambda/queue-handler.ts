import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { type DetailType, type EventOf, eventSchema, type OutriggerEvent } from '../../events/schemas.js';
import { fromOutside } from '../../events/outside.js';
import { clusterOf } from '../../events/source.js';
import { mapConcurrently } from '../collections.js';
import { messageOf } from '../errors.js';
import { KubeClient } from '../kube/client.js';
import { after } from '../time/clock.js';
import { SECOND } from '../time/duration.js';
import type { Deployment } from './deployment.js';
import type { Runtime } from './runtime.js';
import type { Telemetry } from './telemetry.js';
import type { Invocation } from './invocation.js';

/** Calls to Kubernetes stop this long before the deadline, which leaves time to record how far they got. */
const TIME_TO_FINISH = 8 * SECOND;

export type EventHandler<Event> = (event: Event, invocation: Invocation) => Promise<void>;
export type EventHandlers = { [Type in DetailType]?: EventHandler<EventOf<Type>> };

/** A Lambda handler for a queue of events. A failed message is reported individually, and does not fail its batch. */
export function queueHandler(runtime: Runtime, handlers: EventHandlers) {
  const processor = new BatchProcessor(EventType.SQS);

  async function dispatch(event: OutriggerEvent, messageId: string, context: Context): Promise<void> {
    const alias = clusterOf(event);
    const correlationId = 'correlationId' in event.detail ? event.detail.correlationId : messageId;
    const telemetry = runtime.telemetry.with({ cluster: alias, correlation_id: correlationId });
    await reportingFailure(telemetry, async () => {
      const cluster = runtime.clusters.get(alias);
      if (!cluster) return telemetry.warn('Dropped an event about a cluster that is not in this deployment');
      const handler = handlers[event['detail-type']] as EventHandler<OutriggerEvent> | undefined;
      if (!handler) throw new Error(`The ${runtime.name} function does not handle "${event['detail-type']}" events.`);

      const remaining = context.getRemainingTimeInMillis();
      const options = {
        userAgent: `outrigger-${runtime.name} (${correlationId})`, // carries the id into the cluster's audit log
        signal: AbortSignal.timeout(Math.max(0, remaining - TIME_TO_FINISH)),
      };
      const reach = (name: string) => {
        const other = runtime.clusters.get(name);
        return other && { cluster: other.entry, kube: new KubeClient(other.connection, options) };
      };
      const deadline = after(runtime.clock(), remaining);
      const invocation = {
        cluster: cluster.entry,
        kube: new KubeClient(cluster.connection, options),
        reach,
        telemetry,
        correlationId,
        deadline,
        wokenAt: new Date(event.time),
      };
      await telemetry.span(event['detail-type'], () => handler(event, invocation));
    });
  }

  async function handle({ body, messageId }: SQSRecord, context: Context): Promise<void> {
    const telemetry = runtime.telemetry.with({ message_id: messageId });
    const events = await reportingFailure(telemetry, () => eventsIn(body, runtime.deployment, telemetry));
    await mapConcurrently(events, 20, (event) => dispatch(event, messageId, context));
  }

  return runtime.instrument((event: SQSEvent, context): Promise<SQSBatchResponse> =>
    processPartialResponse(event, handle, processor, { context, throwOnFullBatchFailure: false }),
  );
}

export async function reportingFailure<T>(telemetry: Telemetry, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    telemetry.count('MessageErrors');
    telemetry.error('The message failed and stays in the queue', { error: messageOf(error) });
    throw error;
  }
}

/** An error names the invalid field, but never quotes the untrusted message. */
function eventsIn(body: string, deployment: Deployment, telemetry: Telemetry): OutriggerEvent[] {
  let json: unknown;
  try {
    json = JSON.parse(body);
  } catch {
    throw new Error('The message is not JSON.');
  }
  const { data, error } = eventSchema.safeParse(json);
  // EventBridge stamps each event with its sender's account. Only the primary account may send events about another
  // account's cluster.
  const sender = (json as { account?: unknown } | null)?.account;
  const isStrange = (own = deployment.account) => Boolean(sender && own) && sender !== own;
  const itsOwn = deployment.clusters.filter(({ remote }) => !isStrange(remote?.account)).map(({ alias }) => alias);
  if (data && isStrange() && !itsOwn.includes(clusterOf(data))) {
    telemetry.warn("Dropped an event from an account that is not its cluster's", {
      account: String(sender).slice(0, 12),
    });
    return [];
  }
  const events = data ? [data] : fromOutside(json, deployment.name, itsOwn);
  if (events) return events;
  const fields = (error?.issues ?? []).map(({ path }) => path.join('.') || 'the whole');
  throw new Error(`The message is not an Outrigger event. Look at: ${fields.join(', ')}.`);
}
