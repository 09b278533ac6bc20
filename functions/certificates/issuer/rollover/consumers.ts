import { mapConcurrently, unique } from '../../../../shared/collections.js';
import {
  type ConfigMap,
  configMaps,
  type Pod,
  pods,
  type Secret,
  secrets,
  secretText,
} from '../../../../shared/kube/builtins.js';
import { lastWriteOf } from '../../../../shared/kube/managers.js';
import { keyOf, type KubeObject, type ResourceType } from '../../../../shared/kube/objects.js';
import type { Reader } from '../../../../shared/sdk/core.js';
import { ownerIn } from '../../../../shared/secrets/content.js';
import { mayKeepOldContent, wasRolledFor } from '../../../../shared/workloads/dependents.js';
import { configMapNames } from '../../../../shared/workloads/revision.js';
import { usesSecret } from '../../../../shared/workloads/secret-use.js';
import { certificates } from '../../certificate/kind.js';
import { certificateIn, keysThatTriggerRestart } from '../../certificate/secret.js';
import { isSignedBy, type ParsedCertificate } from '../../x509/certificate.js';
import type { Issuer } from '../kinds.js';
import { issuerKeyOf } from '../routes/desired.js';

/** Everything in this cluster that holds an issuer's roots or certificates. */
export interface Consumers {
  secrets: Secret[];
  bundles: ConfigMap[];
  pods: Pod[];
  /** A Secret whose certificate is itself a CA. */
  intermediate?: string;
}

const titleOf = (kind: string, { metadata }: KubeObject): string => `${kind} ${metadata.namespace}/${metadata.name}`;

export async function observeConsumers(issuer: Issuer, bundles: ConfigMap[], read: Reader): Promise<Consumers> {
  const { namespace, name } = issuer.metadata;
  const key = keyOf({ kind: namespace ? 'Issuer' : 'ClusterIssuer', namespace, name });
  const own = (await read.list(certificates, { namespace })).filter((each) => issuerKeyOf(each) === key);
  const found = await mapConcurrently(own, 8, async ({ metadata, spec }) => {
    const secret = await read.getUntracked(secrets, { namespace: metadata.namespace, name: spec.secretName });
    return secret && ownerIn(secret, 'Certificate') === metadata.name ? [secret] : [];
  });
  const namespaces = unique([...found.flat(), ...bundles].map(({ metadata }) => metadata.namespace));
  const running = await mapConcurrently(namespaces, 8, (each) => {
    const namesIn = (objects: KubeObject[]) =>
      objects.flatMap(({ metadata }) => (metadata.namespace === each ? metadata.name : []));
    const [ofSecrets, ofBundles] = [namesIn(found.flat()), namesIn(bundles)];
    const isConsumer = ({ spec }: Pod) =>
      ofSecrets.some((secret) => usesSecret(spec, secret)) ||
      configMapNames(spec).some((map) => ofBundles.includes(map));
    return read.list(pods, { namespace: each }, isConsumer);
  });
  const intermediate = found.flat().find((secret) => certificateIn(secret)?.profile.isCA);
  return {
    secrets: found.flat(),
    bundles,
    pods: running.flat(),
    intermediate: intermediate && titleOf('Secret', intermediate),
  };
}

/** The resourceVersions of the objects with these titles. */
export function versionsOf(titles: string[], { secrets, bundles, pods }: Consumers): Record<string, string> {
  const all = Object.entries({ Secret: secrets, ConfigMap: bundles, Pod: pods }).flatMap(([kind, objects]) =>
    objects.map((object) => [titleOf(kind, object), object.metadata.resourceVersion] as const),
  );
  return Object.fromEntries(all.filter(([title]) => titles.includes(title)));
}

/** Whether all these objects still have these resourceVersions. */
export async function areUnchanged(versions: Record<string, string>, read: Reader): Promise<boolean> {
  const results = await mapConcurrently(Object.entries(versions), 8, async ([title, version]) => {
    const [kind, namespace, name = ''] = title.split(/[ /]/);
    const type = [secrets, configMaps, pods].find((each) => each.kind === kind) as ResourceType;
    return (await read.getUntracked(type, { namespace, name }))?.metadata.resourceVersion === version;
  });
  return results.every(Boolean);
}

export interface Stage {
  /** What every ca.crt must be, in PEM. */
  roots: string;
  /** The old root, which must no longer be the signer of any certificate. */
  retiring?: ParsedCertificate;
}

/** The Secrets and bundles that have not been updated for this stage. */
export function outdatedAmong({ secrets, bundles }: Consumers, { roots, retiring }: Stage, now: Date): string[] {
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

/**
 * The pods that may still use the old content of their Secret or bundle. A terminating pod counts, because it still
 * serves.
 */
export function stalePodsAmong({ secrets, bundles, pods }: Consumers, { retiring }: Stage): string[] {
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
          .some(
            (each) =>
              usesSecret(pod.spec, each.metadata.name) && !wasRolledFor(pod, each, keysThatTriggerRestart(each)),
          ) ||
        (!retiring &&
          bundles.filter(isNewer(pod)).some(({ metadata }) => configMapNames(pod.spec).includes(metadata.name))),
    )
    .map((pod) => titleOf('Pod', pod));
}
