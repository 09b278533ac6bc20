import { mapConcurrently, unique } from '../../../../shared/collections.js';
import type { Reader } from '../../../../shared/engine/clients.js';
import { type ConfigMap, type Pod, pods, type Secret, secrets, secretText } from '../../../../shared/kube/builtins.js';
import { lastWriteOf } from '../../../../shared/kube/managers.js';
import { keyOf, type KubeObject } from '../../../../shared/kube/objects.js';
import { ownerIn } from '../../../../shared/secrets/content.js';
import { mayKeepOldContent, wasRolledFor } from '../../../../shared/workloads/dependents.js';
import { configMapNames } from '../../../../shared/workloads/revision.js';
import { usesSecret } from '../../../../shared/workloads/secret-use.js';
import { certificates } from '../../certificate/kind.js';
import { certificateIn, keysInUse } from '../../certificate/secret.js';
import { isSignedBy, type ParsedCertificate } from '../../x509/certificate.js';
import type { Issuer } from '../kinds.js';
import { issuerKeyOf } from '../routes/wanted.js';

/** All in this cluster that has an issuer's roots or its certificates. */
export interface Holders {
  secrets: Secret[];
  bundles: ConfigMap[];
  pods: Pod[];
  /** A Secret whose certificate is itself a CA. */
  intermediate?: string;
}

const titleOf = (kind: string, { metadata }: KubeObject): string => `${kind} ${metadata.namespace}/${metadata.name}`;

export async function observeHolders(issuer: Issuer, bundles: ConfigMap[], read: Reader): Promise<Holders> {
  const { namespace, name } = issuer.metadata;
  const key = keyOf({ kind: namespace ? 'Issuer' : 'ClusterIssuer', namespace, name });
  const own = (await read.list(certificates, { namespace })).filter((each) => issuerKeyOf(each) === key);
  const found = await mapConcurrently(own, 8, async ({ metadata, spec }) => {
    const secret = await read.getUntracked(secrets, { namespace: metadata.namespace, name: spec.secretName });
    return secret && ownerIn(secret, 'Certificate') === metadata.name ? [secret] : [];
  });
  const namespaces = unique([...found.flat(), ...bundles].map(({ metadata }) => metadata.namespace));
  const running = await mapConcurrently(namespaces, 8, (each) => read.list(pods, { namespace: each }));
  const intermediate = found.flat().find((secret) => certificateIn(secret)?.profile.isCA);
  return {
    secrets: found.flat(),
    bundles,
    pods: running.flat(),
    intermediate: intermediate && titleOf('Secret', intermediate),
  };
}

export interface Stage {
  /** What every ca.crt must be, in PEM. */
  roots: string;
  /** The root that no certificate may be from any more. */
  retiring?: ParsedCertificate;
}

/** The Secrets and bundles that are not yet as the stage needs. */
export function unwrittenAmong({ secrets, bundles }: Holders, { roots, retiring }: Stage, now: Date): string[] {
  function lags(secret: Secret): boolean {
    const leaf = certificateIn(secret);
    if (!leaf || leaf.notAfter <= now) return false;
    return secretText(secret, 'ca.crt') !== roots || (retiring !== undefined && isSignedBy(leaf, retiring));
  }
  return [
    ...secrets.filter(lags).map((each) => titleOf('Secret', each)),
    ...bundles
      .filter(({ data = {} }) => !Object.values(data).includes(roots))
      .map((each) => titleOf('ConfigMap', each)),
  ];
}

/** The pods that may run on what their Secret or bundle held before. One that is being deleted still serves. */
export function stalePodsAmong({ secrets, bundles, pods }: Holders, { retiring }: Stage): string[] {
  const isNewer = (pod: Pod) => (object: KubeObject) =>
    object.metadata.namespace === pod.metadata.namespace &&
    (pod.metadata.creationTimestamp ?? '') <= lastWriteOf(object, (fields) => 'f:data' in fields);
  return pods
    .filter((pod) =>
      mayKeepOldContent(
        pod,
        secrets.filter(isNewer(pod)).map(({ metadata }) => metadata.name),
      ),
    )
    .filter(
      (pod) =>
        secrets
          .filter(isNewer(pod))
          .some((each) => usesSecret(pod.spec, each.metadata.name) && !wasRolledFor(pod, each, keysInUse(each))) ||
        (!retiring &&
          bundles.filter(isNewer(pod)).some(({ metadata }) => configMapNames(pod.spec).includes(metadata.name))),
    )
    .map((pod) => titleOf('Pod', pod));
}
