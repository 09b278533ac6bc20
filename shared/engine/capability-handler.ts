import { SNSClient } from '@aws-sdk/client-sns';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { EventOf } from '../../events/schemas.js';
import { clientConfig } from '../aws/client-config.js';
import { topicAt } from '../aws/topic.js';
import { requiredVariable } from '../environment.js';
import { silentClient } from '../kube/client.js';
import { oneForEachPlace, type Place } from '../lambda/places.js';
import { type EventHandler, queueHandler } from '../lambda/queue-handler.js';
import type { Runtime } from '../lambda/runtime.js';
import { isOvertaken } from '../lambda/staleness.js';
import { VARIABLES } from '../lambda/variables.js';
import type { Visit } from '../lambda/visit.js';
import { HealthStore, isSilent } from '../store/health.js';
import { amongKinds, type Capability } from './definition.js';
import { type Behaviour, Engine } from './engine.js';
import { answerProbe } from './probe.js';
import { queueAt } from './queue.js';

/** The Lambda handler that runs a capability's reconcilers. */
export function capabilityHandler(runtime: Runtime, capability: Capability, workAt: (place: Place) => Behaviour) {
  const { table, clock, deployment } = runtime;
  const common = {
    capability,
    table,
    clock,
    kinds: deployment.kinds,
    enqueue: queueAt(new SQSClient(clientConfig), requiredVariable(VARIABLES.queueUrl), clock),
    notify: topicAt(new SNSClient(clientConfig), requiredVariable(VARIABLES.topic), deployment.troubleshootingUrl),
  };
  const engineOf = oneForEachPlace((place) => new Engine({ ...common, ...workAt(place) }));

  /** What the sweep knows spares each instance from finding out by timeouts, with other clusters' messages behind it. */
  async function heedingSilence(visit: Visit): Promise<Visit> {
    const { alias } = visit.cluster;
    if (runtime.clusters.get(alias)?.connection.hasJustAnswered) return visit;
    const health = await new HealthStore(table).of(alias);
    return isSilent(health)
      ? { ...visit, kube: silentClient('The API server has not answered the last sweeps') }
      : visit;
  }
  const reconcile: EventHandler<EventOf<'Object Changed' | 'Object Due'>> = async ({ detail }, visit) =>
    engineOf(visit.cluster).reconcile(detail, await heedingSilence(visit));

  return queueHandler(runtime, {
    'Object Changed': reconcile,
    'Object Due': reconcile,
    'Dependency Check': async (event, visit) => {
      if (!isOvertaken(event, clock())) await engineOf(visit.cluster).checkDependencies(visit);
    },
    'Source Changed': ({ detail }, visit) => engineOf(visit.cluster).sourceChanged(detail, visit),
    'Chores Due': async (_, visit) => engineOf(visit.cluster).doChores(await heedingSilence(visit)),
    Probe: (_, visit) => answerProbe(amongKinds(capability, deployment.kinds), table, visit),
  });
}
