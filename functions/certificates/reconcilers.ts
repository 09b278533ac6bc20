import type { Behaviour } from '../../shared/engine/engine.js';
import { removeProofs } from './certificate/ordering/actions.js';
import { certificateReconciler } from './certificate/reconciler.js';
import { bundleSource } from './issuer/bundle.js';
import { clusterIssuers, issuers } from './issuer/kinds.js';
import { issuerReconciler } from './issuer/reconciler.js';
import { routeSource } from './issuer/routes/source.js';
import type { Ports } from './ports.js';

export const certificatesWith = (ports: Ports): Behaviour => ({
  reconcilers: [
    certificateReconciler(ports),
    issuerReconciler(issuers, ports),
    issuerReconciler(clusterIssuers, ports),
  ],
  sources: [routeSource, bundleSource],
  tasks: { removeProofs: removeProofs(ports) },
});
