import { setImmediate } from 'node:timers/promises';
import { isRecord } from '../../shared/collections.js';

/** What each server, or each run's keys, decide for themselves. All else must be the same in two worlds. */
const CHOSEN_TEXT = [
  [/(acme\.invalid\/)[\w-]{43}/g, '$1<thumbprint>'],
  [/as was due at \S+Z/, 'as was due at <the renewal time>'],
  [/-----BEGIN[^]*-----\n?/g, '<pem>'],
  [/\b(?!203\d)\d{4}-\d\d-\d\dT[\d:.]+Z/g, "<the server's time>"],
  [/\b(?:[0-9A-F]{2}:){7,}[0-9A-F]{2}\b/gi, '<hex>'],
  [/(?<![g-z])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?!203\d{11}\b)[0-9a-f]{6,})\b/gi, '<hex>'],
  [/\b[bcdfghjklmnpqrstvwxz2456789]{10}\b/g, '<hash>'],
  [/(:secret:.*)-(?:\w{6}|<hex>)$/, '$1'],
];
/** The renewal time follows from the serial number. A checkpoint has the table's state, which is not compared. */
const CHOSEN_FIELDS = ['resourceVersion', 'managedFields', 'renewalTime', 'checkpoint'];
/** Admission mounts a service account's token. */
const isOwnMount = ({ name }) => !name.startsWith('kube-api-access');

function masked(value) {
  if (typeof value === 'string')
    return CHOSEN_TEXT.reduce((text, [pattern, mask]) => text.replace(pattern, mask), value);
  if (Array.isArray(value)) return value.map(masked);
  if (!isRecord(value)) return value;
  const volumeMounts = value.volumeMounts?.filter(isOwnMount);
  const fields = Object.entries({ ...value, volumeMounts: volumeMounts?.length ? volumeMounts : undefined }).filter(
    ([key, part]) => part !== undefined && !CHOSEN_FIELDS.includes(key),
  );
  return Object.fromEntries(
    fields.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, part]) => [masked(key), masked(part)]),
  );
}

/** Kubernetes' writes have their whole body. Of the others, only the table's, the queue's and the topic's say more than their name. */
function describe({ service, name, request, input }, outcome) {
  const details = { ...(request?.body ?? (['table', 'queue', 'topic'].includes(service) && input)) };
  if (name.includes('/secrets') && details.data) details.data = Object.keys(details.data).sort();
  if (details.kind === 'PostgresCluster') details.status = { ...details.status, port: undefined };
  return masked({ call: `${service} ${name}`, outcome, details });
}

/** Calls that an invocation makes side by side would race on a real server, so they take turns in both worlds. */
function oneAtATime() {
  let last = Promise.resolve();
  return (send) => {
    const answer = last.then(() => setImmediate()).then(send);
    last = answer.catch(() => {});
    return answer;
  };
}

/** The same scenario, whose `stage.writes()` then gives each invocation's writes, with how each was answered. */
export const recordWrites = (scenario) => ({
  ...scenario,
  async create(seed) {
    const context = await scenario.create(seed);
    const invocations = new Map();
    const inTurn = oneAtATime();
    context.simulation.outermost = (call, send) => {
      // A tunnel's user makes calls of its own while it is open.
      const answer = call.request?.transport ? send() : inTurn(send);
      if (!call.isWrite) return answer;
      const writes = invocations.get(call.invocation) ?? invocations.set(call.invocation, []).get(call.invocation);
      const note = (outcome) => writes.push(describe(call, outcome));
      answer.then(
        (result) => note(call.service === 'table' && !result ? 'condition failed' : 'done'),
        (error) => note(error.status ?? error.name),
      );
      return answer;
    };
    // Work in other threads, such as compression, can still change the order within an invocation.
    const inOrder = (writes) =>
      writes
        .map((each) => JSON.stringify(each))
        .sort()
        .map((text) => JSON.parse(text));
    return { ...context, writes: () => [...invocations.values()].map(inOrder) };
  },
});
