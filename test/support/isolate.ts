import fc from 'fast-check';
import { preferQuickCurves } from '../../sandbox/host/curves.js';

// No test may find the developer's own account.
for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) Reflect.deleteProperty(process.env, name);
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  KUBECONFIG: '/dev/null',
});

preferQuickCurves();
fc.configureGlobal({ seed: 20261225, numRuns: 100 });
