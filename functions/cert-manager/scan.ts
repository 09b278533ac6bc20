import { keyOf, type KubeObject, refTo } from '../../shared/kube/objects.js';
import { refusalOf } from '../../shared/sdk/core.js';
import { checkIssuer } from '../certificates/certificate/issuer-checks.js';
import { requestedProfile } from '../certificates/certificate/request.js';
import { certificates } from './certificate/kind.js';
import { clusterIssuers, issuers } from './issuer/kinds.js';
import { LIMITS_ANNOTATION, ownFormOf } from './issuer/own-form.js';

// What the CLI needs to examine a Secret before a hand-back. None of it writes.
export { pairIn } from '../certificates/certificate/secret.js';
export { type Issuance, needsRequest, ownershipPatch, REQUEST_REVISION, requestFor } from './certificate/hand-back.js';

// For `outrigger scan`: the objects that are served, but only after a change of settings.

export { renewalTime } from '../certificates/lifetime.js';
export { clusterIssuers, issuers };

type Stored = KubeObject & { spec?: unknown };

export function* settingsNeededBy(issuers: Stored[], all: Stored[]): Generator<{ object: string; why: string }> {
  const forms = new Map(issuers.map((each) => [each.metadata.name, ownFormOf(clusterIssuers, each)]));
  for (const [name, issuer] of forms) {
    const object = keyOf(refTo(clusterIssuers, { name }));
    const solvers = ('spec' in issuer && issuer.spec.acme?.solvers) || [];
    if (solvers.some(({ http01 }) => http01))
      yield {
        object,
        why: 'HTTP-01 is answered by DNS-01, so its names must be in Route 53 and in the setting acme.dns01ForHttp01.',
      };
    for (const role of solvers.flatMap(({ dns01 }) => dns01?.route53.role ?? []))
      yield { object, why: `Add ${role} to the setting acme.roles.` };
  }
  for (const stored of all.filter((each) => !refusalOf(certificates, each))) {
    const resource = { ...stored, spec: certificates.spec.parse(stored.spec) };
    const issuer =
      resource.spec.issuerRef.kind === 'ClusterIssuer' ? forms.get(resource.spec.issuerRef.name) : undefined;
    if (!issuer || !('spec' in issuer) || issuer.spec.selfSigned) continue;
    // The issuer's key is not read here, so a stand-in for an external signer leaves only the checks of what is allowed.
    const signer = { remote: { issuerType: 'awsPrivateCA' as const, id: '' } };
    const profile = { ...requestedProfile(resource.spec), nameConstraints: undefined };
    const { state, message } = checkIssuer({
      resource,
      profile,
      signer,
      issuer: { ...issuer, spec: { ...issuer.spec, acme: undefined } },
    });
    if (state !== 'met')
      yield {
        object: keyOf(refTo(certificates, stored.metadata)),
        why: `${message} That goes into the issuer's annotation ${LIMITS_ANNOTATION}.`,
      };
  }
}
