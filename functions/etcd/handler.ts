import { capabilityHandler } from '../../shared/engine/capability-handler.js';
import { ownBucket } from '../../shared/lambda/own-bucket.js';
import { startRuntime } from '../../shared/lambda/runtime.js';
import { etcdCapability } from './definition.js';
import { etcdWith } from './reconciler.js';
import { Snapshots } from './snapshots.js';
import { throughPortForwards } from './tunnels.js';

const runtime = startRuntime(etcdCapability.name);
const { nodeImage } = runtime.deployment;
const objects = ownBucket();

export const handler = capabilityHandler(runtime, etcdCapability, () =>
  etcdWith({ snapshots: new Snapshots(objects), nodeImage, dial: throughPortForwards }),
);
