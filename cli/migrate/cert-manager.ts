import { setTimeout as sleep } from 'node:timers/promises';
import { CERTIFICATE_NAME, certificates } from '../../functions/cert-manager/definition.js';
import {
  type Issuance,
  needsRequest,
  ownershipPatch,
  pairIn,
  REQUEST_REVISION,
  requestFor,
} from '../../functions/cert-manager/scan.js';
import { collect, mapConcurrently } from '../../shared/collections.js';
import { compatibleCrdOf } from '../../shared/engine/crd.js';
import { crds, secrets } from '../../shared/kube/builtins.js';
import type { KubeClient } from '../../shared/kube/client.js';
import { isNotFound } from '../../shared/kube/errors.js';
import type { Served } from './survey.js';

const requests = {
  apiVersion: certificates.apiVersion,
  kind: 'CertificateRequest',
  plural: 'certificaterequests',
  namespaced: true,
};

async function issuanceOf({ kind, object }: Served, kube: KubeClient): Promise<Issuance | undefined> {
  if (kind.kind !== certificates.kind) return undefined;
  const { name, namespace } = object.metadata;
  const spec = certificates.spec.safeParse((object as Issuance['object']).spec).data;
  const secret = spec && (await kube.get(secrets, { namespace, name: spec.secretName }));
  if (!spec || secret?.metadata.annotations?.[CERTIFICATE_NAME] !== name) return undefined;
  const { certificate, key } = pairIn(secret);
  return certificate && key && { object, spec, secret, certificate, key };
}

/** A cluster that never had cert-manager lacks this CRD. Installing cert-manager replaces it, like the others. */
async function defineRequests(kube: KubeClient): Promise<void> {
  const description = 'Records the request behind a certificate, for cert-manager.';
  const definition = compatibleCrdOf({ ...certificates, ...requests, description, columns: [], foreign: undefined });
  if (await kube.get(crds, definition.metadata)) return;
  await kube.create(crds, definition);
  // The API server takes a moment to serve a new kind.
  for (let attempt = 1; ; attempt++)
    try {
      return void (await collect(kube.list(requests)));
    } catch (error) {
      if (!isNotFound(error) || attempt === 50) throw error;
      await sleep(200);
    }
}

async function recordRequest(issuance: Issuance, kube: KubeClient): Promise<void> {
  const { status, ...manifest } = requestFor(issuance, new Date());
  const { namespace, uid } = issuance.object.metadata;
  // cert-manager stops renewing a Certificate that has two requests for one revision.
  const present = (await collect(kube.list(requests, { namespace }))).find(
    ({ metadata: { ownerReferences = [], annotations } }) =>
      ownerReferences.some((owner) => owner.uid === uid) &&
      annotations?.[REQUEST_REVISION] === manifest.metadata.annotations?.[REQUEST_REVISION],
  );
  if (present && present.metadata.name !== manifest.metadata.name) return;
  await kube.replaceStatus(requests, present ?? (await kube.create(requests, manifest)), status);
}

/** Leaves the Secrets that Outrigger issued as if cert-manager had issued them. No data changes. */
export async function prepareForCertManager(served: Served[], kube: KubeClient): Promise<void> {
  const found = await mapConcurrently(served, 8, (each) => issuanceOf(each, kube));
  const issuances = found.filter((each) => each !== undefined);
  if (issuances.some(needsRequest)) await defineRequests(kube);
  await mapConcurrently(issuances, 8, async (issuance) => {
    const patch = ownershipPatch(issuance);
    if (patch) await kube.patch(secrets, issuance.secret.metadata, patch);
    if (needsRequest(issuance)) await recordRequest(issuance, kube);
  });
}
