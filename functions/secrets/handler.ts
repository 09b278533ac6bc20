import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientConfig } from '../../shared/aws/client-config.js';
import { capabilityHandler } from '../../shared/engine/capability-handler.js';
import { requiredVariable } from '../../shared/environment.js';
import { startRuntime } from '../../shared/lambda/runtime.js';
import { VARIABLES } from '../../shared/lambda/variables.js';
import { capabilitiesNamed } from '../catalog.js';
import { secretsCapability } from './definition.js';
import { secretsWith } from './reconciler.js';
import { SecretStore } from './store.js';

const runtime = startRuntime(secretsCapability.name);
const store = new SecretStore(new SecretsManagerClient(clientConfig), requiredVariable(VARIABLES.key));

export const handler = capabilityHandler(
  runtime,
  capabilitiesNamed(runtime.deployment.capabilities),
  secretsWith(store),
);
