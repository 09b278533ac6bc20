import { type Behaviour, defineReconciler, type Kind, type Reconciler } from '../../shared/sdk/core.js';
import { removeProofs } from '../certificates/certificate/ordering/actions.js';
import { certificateStateSchema } from '../certificates/certificate/state.js';
import type { ServiceClients } from '../certificates/clients.js';
import { certManagerConvention } from './certificate/convention.js';
import { decideServedCertificate } from './certificate/decide.js';
import { certificates } from './certificate/kind.js';
import { observeCertificate } from './certificate/observe.js';
import { clusterIssuers, issuers } from './issuer/kinds.js';
import { issuerReconciler } from './issuer/reconciler.js';
import { decideRoute, type RouteObservation } from './routes/decide.js';
import { asksForCertificates, desiredFor } from './routes/desired.js';
import { ROUTE_KINDS, type RouteSpec } from './routes/kinds.js';
import { certManagerSettingsOf } from './settings.js';

const certificateReconciler = defineReconciler({
  kind: certificates,
  state: certificateStateSchema,
  observe: observeCertificate,
  decide: decideServedCertificate,
  whileObserved: { alarms: true },
});

const routeReconciler = (kind: Kind<RouteSpec>): Reconciler =>
  defineReconciler({
    kind,
    async observe(route, { read }): Promise<RouteObservation> {
      if (!asksForCertificates(route)) return { existing: [] };
      const { namespace } = route.metadata;
      const desired = desiredFor(route, certManagerSettingsOf(read.cluster).defaultIssuer);
      // A Certificate that is read by name wakes the route when it changes. The list finds those no longer wanted.
      const wanted = await Promise.all(
        [...desired.specs.keys()].map((name) => read.get(certificates, { namespace, name })),
      );
      const others = (await read.list(certificates, { namespace })).filter(
        ({ metadata }) => !desired.specs.has(metadata.name),
      );
      return { desired, existing: [...wanted.filter((each) => each !== undefined), ...others] };
    },
    decide: decideRoute,
  });

export const certManagerWith = (clients: ServiceClients): Behaviour => ({
  reconcilers: [
    certificateReconciler,
    ...[issuers, clusterIssuers].map(issuerReconciler),
    ...ROUTE_KINDS.map(routeReconciler),
  ],
  tasks: [removeProofs],
  clients: { read: clients, write: { ...clients, convention: certManagerConvention } },
});
