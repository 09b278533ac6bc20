import type { Notification } from '../../shared/aws/topic.js';
import type { Step } from '../../shared/engine/reconciler.js';
import type { KubeObject, Manifest, ResourceType } from '../../shared/kube/objects.js';
import type { AliasUpdate } from './lambda/aliases.js';

/** Each is one write to one object. They differ in what the audit trail calls them. */
export const OBJECT_ACTIONS = [
  'holdRollouts',
  'noteRestart',
  'releaseRollouts',
  'copyConfigMap',
  'startPods',
  'scalePods',
  'removePods',
  'adoptPods',
  'addService',
  'pointService',
  'shiftTraffic',
  'removeLeftover',
] as const;

export type Write = { type: ResourceType } & (
  { create: Manifest } | { patch: KubeObject; changes: Record<string, unknown> } | { remove: KubeObject }
);

export type ObjectStep = Step & { action: (typeof OBJECT_ACTIONS)[number]; write: Write };

/** Gives a Deployment the template of its stable pods, resumes it, and notifies its owner. */
export type RestoreStep = Step & {
  action: 'restoreStableTemplate';
  deployment: KubeObject;
  changes: Record<string, unknown>;
};

export type CanaryStep =
  | ObjectStep
  | RestoreStep
  | (Step & { action: 'routeAlias'; update: AliasUpdate })
  | (Step & { action: 'announceEnding'; notification: Notification });
