import { unique } from '../../../shared/collections.js';
import { messageOf } from '../../../shared/errors.js';
import { events, type KubeEvent, type Pod, pods } from '../../../shared/kube/builtins.js';
import { lastOtherWrite } from '../../../shared/kube/managers.js';
import { type KubeObject, pathOf } from '../../../shared/kube/objects.js';
import { type Reader, targetOf, titleOf } from '../../../shared/sdk/core.js';
import { SECOND } from '../../../shared/time/duration.js';
import { containerStatusesOf, restartsOf } from '../../../shared/workloads/containers.js';
import { configOf, imagesOf } from '../../../shared/workloads/revision.js';
import type { Workload } from '../../../shared/workloads/types.js';
import { isReady, podsOf, WORKLOAD_TYPES } from '../../../shared/workloads/workload.js';
import type { Evidence } from './evidence-format.js';

// Evidence is gathered before the first step, so it is limited in size and time and cannot delay a containment.
const MAX = { subjects: 10, pods: 20, podsWithLogs: 3, containers: 3, events: 30, logLines: '200', logBytes: '32768' };
const REQUEST_TIMEOUT = 1.5 * SECOND;

const isWorkload = (object: KubeObject): object is Workload => WORKLOAD_TYPES.some(({ kind }) => kind === object.kind);

function describePod(pod: Pod): string {
  const containers = containerStatusesOf(pod);
  const restarts = restartsOf([pod]);
  const reasons = containers.flatMap(({ state, lastState }) => [state?.waiting?.reason, lastState?.terminated?.reason]);
  return [
    isReady(pod) ? 'Ready' : `not Ready (${pod.status?.phase})`,
    ...reasons,
    restarts > 0 && `${restarts} restarts`,
  ]
    .filter(Boolean)
    .join(', ');
}

async function logsOf(pod: Pod, read: Reader) {
  const own = pod.status?.containerStatuses ?? [];
  const restarted = containerStatusesOf(pod).filter(({ restartCount }) => restartCount > 0);
  const containers = unique([...restarted, ...own]).slice(0, MAX.containers);
  const tails = containers.map(async ({ name: container, restartCount, state }) => {
    const previous = restartCount > 0 && !state?.running;
    const query = {
      container,
      previous: String(previous),
      tailLines: MAX.logLines,
      limitBytes: MAX.logBytes,
      timestamps: 'true',
    };
    const request = {
      path: `${pathOf(pods, pod.metadata)}/log`,
      query,
      isText: true,
      signal: AbortSignal.timeout(REQUEST_TIMEOUT),
    };
    const tail = await read.fetch<string>(request).then(
      (text) => ({ lines: text.trimEnd().split('\n') }),
      (error: unknown) => ({ error: messageOf(error) }),
    );
    return { pod: pod.metadata.name, container, previous, ...tail };
  });
  return Promise.all(tails);
}

async function eventsOf(namespace: string, uids: string[], read: Reader) {
  // Read only one page, because a namespace in trouble can have thousands of Events.
  const request = {
    path: pathOf(events, { namespace }),
    query: { limit: '500' },
    signal: AbortSignal.timeout(REQUEST_TIMEOUT),
  };
  const { items } = await read.fetch<{ items: KubeEvent[] }>(request).catch(() => ({ items: [] }));
  return items
    .filter(({ involvedObject }) => uids.includes(involvedObject.uid ?? ''))
    .map(({ lastTimestamp, metadata, type, reason, message, involvedObject: { kind, name } }) => ({
      time: lastTimestamp ?? metadata.creationTimestamp ?? '',
      type,
      reason,
      message,
      on: `${kind} ${name}`,
    }))
    .sort((a, b) => a.time.localeCompare(b.time))
    .slice(-MAX.events);
}

function lastChangeOf(object: KubeObject): string {
  const { manager = 'Outrigger', time = 'some time' } = lastOtherWrite(object) ?? {};
  const images = isWorkload(object) ? `, and runs ${imagesOf(object.spec.template)}` : '';
  return `${titleOf(targetOf(object))} was last changed at ${time} by ${manager}${images}`;
}

async function evidenceOf(subject: KubeObject, read: Reader) {
  // A node's Events are in the default namespace, and have the node's name as their uid.
  const { namespace = 'default', name, uid } = subject.metadata;
  const [found, config] = isWorkload(subject)
    ? await Promise.all([podsOf(subject, read), configOf(subject, read.getUntracked.bind(read))])
    : [subject.kind === pods.kind ? [subject as Pod] : [], []];
  const worstFirst = found.sort((a, b) => Number(isReady(a)) - Number(isReady(b))).slice(0, MAX.pods);
  const [recent, logs] = await Promise.all([
    eventsOf(namespace, [name, uid, ...worstFirst.map(({ metadata }) => metadata.uid)], read),
    Promise.all(worstFirst.slice(0, MAX.podsWithLogs).map((pod) => logsOf(pod, read))),
  ]);
  return {
    subject: titleOf(targetOf(subject)),
    lastChanges: [subject, ...config].map(lastChangeOf),
    pods: worstFirst.map((pod) => ({ name: pod.metadata.name, node: pod.spec.nodeName, state: describePod(pod) })),
    events: recent,
    logs: logs.flat(),
  };
}

export async function gatherEvidence(objects: KubeObject[], read: Reader): Promise<Omit<Evidence, 'recordedAt'>> {
  const subjects = await Promise.all(objects.slice(0, MAX.subjects).map((subject) => evidenceOf(subject, read)));
  const summary = subjects.flatMap((each) => [
    ...each.lastChanges.slice(0, 5),
    ...each.pods.slice(0, 5).map(({ name, state }) => `Pod ${name}: ${state}`),
    ...each.events
      .filter(({ type }) => type === 'Warning')
      .slice(-3)
      .map(({ on, reason, time }) => `${on} had the warning ${reason} at ${time}`),
  ]);
  return { summary, subjects };
}
