import { sameJson } from '../../collections.js';
import type { Pod } from '../../kube/builtins.js';
import { timestamp } from '../../time/clock.js';
import { addressOf } from './pod-address.js';

/** The image tags that make a pod fail, and how. */
const FAILING_TAGS: Record<string, string> = { crash: 'CrashLoopBackOff', missing: 'ImagePullBackOff' };

const failureOf = (image = ''): string | undefined => FAILING_TAGS[/:(crash|missing)$/.exec(image)?.[1] ?? ''];

export const isDoomed = ({ spec }: Pod): boolean => spec.containers.some(({ image }) => failureOf(image));

/** The status of a pod that has ended. */
export function endOf({ spec }: Pod, at: Date, isFailing = false): object {
  const now = timestamp(at);
  const containerStatuses = spec.containers.map(({ name, image }) => ({
    name,
    image,
    imageID: '',
    ready: false,
    restartCount: 0,
    state: { terminated: { exitCode: isFailing || failureOf(image) ? 1 : 0, startedAt: now, finishedAt: now } },
  }));
  const hasFailed = containerStatuses.some(({ state }) => state.terminated.exitCode !== 0);
  return { phase: hasFailed ? 'Failed' : 'Succeeded', startTime: now, containerStatuses };
}

/** What a kubelet would report. */
export function statusOf(pod: Pod, passesProbe: boolean, at = new Date()): object {
  const now = timestamp(at);
  const isPulled = !pod.spec.containers.some(({ image }) => failureOf(image) === FAILING_TAGS.missing);
  if (isPulled && pod.metadata.ownerReferences?.[0]?.kind === 'Job') return endOf(pod, at); // at once

  const containerStatuses = pod.spec.containers.map(({ name, image, resources }) => {
    const reason = failureOf(image);
    const hasCrashed = reason === FAILING_TAGS.crash;
    return {
      name,
      image,
      imageID: '',
      resources,
      ready: passesProbe && !reason,
      started: !reason,
      restartCount: hasCrashed ? 3 : 0,
      state: reason ? { waiting: { reason } } : { running: { startedAt: now } },
      lastState: hasCrashed ? { terminated: { exitCode: 1, reason: 'Error', finishedAt: now } } : {},
    };
  });
  const isReady = containerStatuses.every(({ ready }) => ready);
  const conditions = Object.entries({
    PodScheduled: true,
    Initialized: true,
    ContainersReady: isReady,
    Ready: isReady,
  });
  return {
    phase: isPulled ? 'Running' : 'Pending',
    podIP: addressOf(pod),
    startTime: now,
    containerStatuses,
    conditions: conditions.map(([type, holds]) => ({
      type,
      status: holds ? 'True' : 'False',
      lastTransitionTime: now,
    })),
  };
}

/** What a kubelet would report once it has resized the pod. Undefined if there is nothing to resize. */
export function resizedStatusOf({ spec, status }: Pod): object | undefined {
  const containerStatuses = status?.containerStatuses?.map((each) => ({
    ...each,
    resources: each.resources && spec.containers.find(({ name }) => name === each.name)?.resources,
  }));
  return sameJson(containerStatuses, status?.containerStatuses) ? undefined : { containerStatuses };
}
