import { SNSClient } from '@aws-sdk/client-sns';
import { SQSClient } from '@aws-sdk/client-sqs';
import { clientConfig } from '../aws/client-config.js';
import { topicAt } from '../aws/topic.js';
import { requiredVariable } from '../environment.js';
import { queueHandler } from '../lambda/queue-handler.js';
import type { Runtime } from '../lambda/runtime.js';
import { isOvertaken } from '../lambda/staleness.js';
import { VARIABLES } from '../lambda/variables.js';
import type { Capability } from './definition.js';
import { type Behaviour, Engine } from './engine.js';
import { answerProbe } from './probe.js';
import { queueAt } from './queue.js';

/** The Lambda handler that runs a capability's reconcilers. `enabled` are all the capabilities of the deployment. */
export function capabilityHandler(runtime: Runtime, enabled: Capability[], work: Behaviour) {
  const { table, clock } = runtime;
  const capability = enabled.find(({ name }) => name === runtime.name);
  if (!capability) throw new Error(`The capability ${runtime.name} is not enabled.`);
  const engine = new Engine({
    capability,
    ...work,
    kinds: enabled.flatMap(({ kinds }) => kinds),
    table,
    enqueue: queueAt(new SQSClient(clientConfig), requiredVariable(VARIABLES.queueUrl), clock),
    notify: topicAt(new SNSClient(clientConfig), requiredVariable(VARIABLES.topic)),
    clock,
  });

  return queueHandler(runtime, {
    'Object Changed': ({ detail }, visit) => engine.reconcile(detail, visit),
    'Object Due': ({ detail }, visit) => engine.reconcile(detail, visit),
    'Dependency Check': async (event, visit) => {
      if (!isOvertaken(event, clock())) await engine.checkDependencies(visit);
    },
    'Source Changed': ({ detail }, visit) => engine.sourceChanged(detail, visit),
    'Chores Due': (_, visit) => engine.doChores(visit),
    Probe: (_, visit) => answerProbe(capability, table, visit),
  });
}
