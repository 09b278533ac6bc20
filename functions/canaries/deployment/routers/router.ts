import type { Readers, Why } from '../../../../shared/engine/reconciler.js';
import type { Meter } from '../../analysis/figures.js';
import type { Ports } from '../../ports.js';
import type { ObjectStep } from '../../steps.js';
import type { Scene } from '../scene.js';

export interface Unserved {
  waitsFor: string;
  /** False if the load balancer could not be asked. That holds up a step forward, but no rollback. */
  isSure: boolean;
}

/** What splits the traffic between the Deployment's Services and their twins. */
export interface Router {
  kind: string;
  refusal?: Why;
  /** The twins' percentage. Undefined while the route is as its owner wrote it. */
  weight?: number;
  stepsTo(weight: number | undefined): ObjectStep[];
  /** What has not yet taken up the route as it is now. */
  lag?: string;
  /** The Services, or the twins, that could not yet take traffic although their pods are ready. */
  unserved: Partial<Record<'stable' | 'canary', Unserved>>;
  meter?: Meter;
}

export interface Where {
  read: Readers;
  ports: Ports;
  scene: Scene;
  namespace: string;
  /** The names of the Deployment's Services. */
  backends: string[];
}

export const unfitRoute = (message: string): Why => ({ reason: 'RouteUnfit', message });

export const missingRoute = (kind: string, name: string): Router => ({
  kind,
  stepsTo: () => [],
  unserved: {},
  refusal: { reason: 'RouteNotFound', message: `There is no ${kind} ${name}. Create it, or correct the name.` },
});

export const unrelatedRoute = (kind: string, name: string, { scene }: Where): Why =>
  unfitRoute(
    `${kind} ${name} sends to no Service that selects the pods of Deployment ${scene.name} alone. Give it one.`,
  );

export const shiftWords = (kind: string, name: string, before: number | undefined, weight: number | undefined) => ({
  action: 'shiftTraffic' as const,
  before,
  to: weight?.toString(),
  message:
    weight === undefined
      ? `Put ${kind} ${name} back as its owner wrote it.`
      : `Had ${kind} ${name} send ${weight}% of the traffic to the canary.`,
});
