import { sameJson } from '../../../shared/collections.js';
import type { Secret } from '../../../shared/kube/builtins.js';
import { difference, type FieldSet, isEmpty, union } from '../../../shared/kube/field-sets.js';
import type { KubeObject, Manifest } from '../../../shared/kube/objects.js';
import { FIELD_MANAGER } from '../../../shared/names.js';
import { base64 } from '../../../shared/secrets/content.js';
import { timestamp } from '../../../shared/time/clock.js';
import type { Pair } from '../../certificates/certificate/secret.js';
import { signingRequestFor } from '../../certificates/x509/csr.js';
import { encodeSubject } from '../../certificates/x509/encode.js';
import { commonNamesOf } from '../../certificates/x509/subject.js';
import { API_VERSION, CERT_MANAGER } from '../fields.js';
import { CERTIFICATE_NAME, detailAnnotations, originAnnotations } from './annotations.js';
import type { StoredStatus } from './kind.js';
import { spelledProfile } from './profile.js';
import { DERIVED_KEYS, LABELS } from './secret.js';
import type { ServedSpec } from './spec.js';

// What cert-manager must find in order to leave a Secret alone that Outrigger issued.

/** A Certificate as it is stored, its parsed spec, and its Secret. */
export interface Issuance extends Pair {
  object: KubeObject & { spec?: Record<string, unknown>; status?: StoredStatus };
  spec: ServedSpec;
  secret: Secret;
}

const ISSUING_MANAGER = 'cert-manager-certificates-issuing';
export const REQUEST_REVISION = `${CERT_MANAGER}/certificate-revision`;

const fieldsAmong = (keys: string[], present: object = {}): FieldSet =>
  Object.fromEntries(keys.filter((key) => Object.hasOwn(present, key)).map((key) => [`f:${key}`, {}]));

/**
 * cert-manager applies a Secret again, with newly salted keystores, unless its own field manager has these fields. It
 * also could not remove a field that Outrigger still had. Returns undefined if the ownership is right already.
 */
export function ownershipPatch({ object, spec, secret, certificate }: Issuance): { metadata: object } | undefined {
  const { managedFields = [], labels, annotations } = secret.metadata;
  const { secretTemplate: template } = spec;
  const marks = { ...originAnnotations(object.metadata.name, spec), ...detailAnnotations(certificate) };
  const fields: FieldSet = {
    'f:data': fieldsAmong(['tls.crt', 'tls.key', 'ca.crt', ...DERIVED_KEYS], secret.data),
    'f:metadata': {
      'f:labels': fieldsAmong(Object.keys({ ...template?.labels, ...LABELS }), labels),
      'f:annotations': fieldsAmong(Object.keys({ ...template?.annotations, ...marks }), annotations),
    },
  };
  const own = managedFields.find(({ manager }) => manager === FIELD_MANAGER);
  if (!own) return undefined;
  const applied = managedFields.find(({ manager, operation }) => manager === ISSUING_MANAGER && operation === 'Apply');
  const theirs = applied ?? { ...own, manager: ISSUING_MANAGER, operation: 'Apply', fieldsV1: {} };
  const entries = [...managedFields, ...(applied ? [] : [theirs])].flatMap((entry) => {
    const present = (entry.fieldsV1 ?? {}) as FieldSet;
    // The date of the data goes with its fields, because restarts depend on it.
    if (entry === theirs)
      return [{ ...entry, fieldsV1: union(present, fields), time: [entry.time, own.time].sort().at(-1) }];
    const fieldsV1 = entry === own ? difference(present, fields) : present;
    return isEmpty(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  return sameJson(entries, managedFields) ? undefined : { metadata: { managedFields: entries } };
}

const isReady = ({ metadata, status }: Issuance['object']): boolean =>
  status?.conditions?.some(
    (each) => each.type === 'Ready' && each.status === 'True' && each.observedGeneration === metadata.generation,
  ) ?? false;

/**
 * Without a CertificateRequest, cert-manager wants the certificate's common name among the spec's commonName and
 * dnsNames. It overlooks one in a literalSubject, and reissues. A Certificate that is not Ready gets no request,
 * because that would hide from cert-manager that it must be reissued.
 */
export const needsRequest = ({ object, spec, certificate }: Issuance): boolean =>
  isReady(object) &&
  spec.literalSubject !== undefined &&
  commonNamesOf(certificate.profile.subject).some((name) => !spec.givenDnsNames.includes(name));

/** The finished CertificateRequest that cert-manager would have kept for this certificate. */
export function requestFor({ object, spec, secret, key }: Issuance, now: Date): Manifest & { status: object } {
  const { name, namespace, uid } = object.metadata;
  const { duration, isCA, usages, issuerRef } = object.spec ?? {};
  const revision = String(object.status?.revision);
  const profile = spelledProfile(spec);
  // cert-manager compares the subject's bytes with its own encoding.
  const der = signingRequestFor(profile, key, undefined, encodeSubject(profile.subject, { usesIa5: false }));
  const pem = `-----BEGIN CERTIFICATE REQUEST-----\n${base64(der).replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE REQUEST-----\n`;
  const message = 'Outrigger issued this certificate.';
  const condition = (type: string, reason: string) => ({
    type,
    status: 'True',
    reason,
    message,
    lastTransitionTime: timestamp(now),
  });
  return {
    apiVersion: API_VERSION,
    kind: 'CertificateRequest',
    metadata: {
      namespace,
      name: `${name.slice(0, 200).replace(/[-.]+$/, '')}-${uid.slice(0, 8)}-${revision}`,
      annotations: { [CERTIFICATE_NAME]: name, [REQUEST_REVISION]: revision },
      ownerReferences: [{ apiVersion: API_VERSION, kind: 'Certificate', name, uid, controller: true }],
    },
    spec: { request: base64(pem), duration, isCA, usages, issuerRef },
    // Without this status, cert-manager would have the request signed.
    status: {
      conditions: [condition('Approved', 'Outrigger'), condition('Ready', 'Issued')],
      certificate: secret.data?.['tls.crt'],
      ca: secret.data?.['ca.crt'],
    },
  };
}
