import { setFlagsFromString } from 'node:v8';
import { SNSClient } from '@aws-sdk/client-sns';
import { clientConfig } from '../../shared/aws/client-config.js';
import { topicAt } from '../../shared/aws/topic.js';
import { capabilityHandler } from '../../shared/engine/capability-handler.js';
import { requiredVariable } from '../../shared/environment.js';
import { startRuntime } from '../../shared/lambda/runtime.js';
import { VARIABLES } from '../../shared/lambda/variables.js';
import { capabilitiesNamed } from '../catalog.js';
import { backupsCapability } from './definition.js';
import { backupsWith } from './reconcilers.js';
import { siteAt } from './site.js';

// A restore makes much garbage and keeps little. Left to itself, V8 lets the heap grow fourfold between collections.
setFlagsFromString('--heap-growing-percent=50');

const runtime = startRuntime(backupsCapability.name);
const { capabilities, backupCopies } = runtime.deployment;

export const handler = capabilityHandler(
  runtime,
  capabilitiesNamed(capabilities),
  backupsWith({
    home: siteAt({
      region: requiredVariable('AWS_REGION'),
      bucketName: requiredVariable(VARIABLES.bucket),
      keyArn: requiredVariable(VARIABLES.key),
    }),
    copies: backupCopies && siteAt(backupCopies),
    notify: topicAt(new SNSClient(clientConfig), requiredVariable(VARIABLES.topic)),
  }),
);
