import * as z from 'zod';
import { type CommonSpec, objectName } from '../../../shared/sdk/core.js';
import { parseDuration } from '../../../shared/time/duration.js';
import { certificateFields, DEFAULT_DURATION } from '../../certificates/certificate/kind.js';
import { SIGNATURE_ALGORITHMS } from '../../certificates/x509/signature-algorithms.js';
import { commonNamesOf, parseSubject } from '../../certificates/x509/subject.js';
import { CERT_MANAGER, goDuration, notServed, servedSpec } from '../fields.js';

export const ALLOW_INJECTION = `${CERT_MANAGER}/allow-direct-injection`;

const { privateKey, keystores } = certificateFields.shape;
const passwordSecretRef = keystores.unwrap().shape.pkcs12.unwrap().shape.passwordSecretRef;
const keystore = z.object({ create: z.boolean().optional(), passwordSecretRef, password: z.string().optional() });

const fields = certificateFields
  .omit({ deletionPolicy: true, restartDependents: true, guardrails: true, suspend: true, dependsOn: true })
  .extend({
    issuerRef: z.object({
      name: objectName(),
      kind: z
        .enum(['Issuer', 'ClusterIssuer'], 'must be Issuer or ClusterIssuer. Outrigger serves no external issuer')
        .optional(),
      group: z.literal(CERT_MANAGER, `must be ${CERT_MANAGER}. Outrigger serves no external issuer`).optional(),
    }),
    commonName: z.string().optional(),
    // cert-manager accepts names that are not host names, such as those with an underscore.
    dnsNames: z
      .array(z.string().regex(/^[!-~]{1,254}$/, 'must be in ASCII, with no space'))
      .max(1000)
      .optional(),
    duration: goDuration('1h').optional(),
    renewBefore: goDuration('5m').optional(),
    renewal: z
      .object({ policy: z.enum(['RenewBefore', 'Disabled']).optional(), windows: notServed('Remove the windows') })
      .optional(),
    privateKey: privateKey.unwrap().optional(),
    keystores: z
      .object({
        pkcs12: keystore
          .extend({
            profile: z
              .literal('Modern2023', 'must be Modern2023. Outrigger does not write the legacy ciphers')
              .optional(),
          })
          .optional(),
        jks: keystore
          .extend({
            create: z.literal(false, 'Outrigger does not write JKS. Use pkcs12, which Java reads too').optional(),
            alias: z.string().optional(),
          })
          .optional(),
      })
      .optional(),
    revisionHistoryLimit: z.int().min(1).optional(),
  });

type Fields = z.output<typeof fields>;

/** A capital in the scheme, an empty fragment, or a character that Go escapes or rejects in a path or a fragment. */
const REWRITTEN_URI =
  /^[^:]*[A-Z]|^[^#]*#$|^[^:]*:\/[^?#]*(["<>\\^`{|}]|%(?![\da-fA-F]{2}))|#.*(["#<>\\^`{|}]|%(?![\da-fA-F]{2}))/;

/** What cert-manager's webhook checks, as the field and the problem. */
function* problemsIn(spec: Fields): Generator<[field: string, problem: string]> {
  const { literalSubject, subject = {}, duration = DEFAULT_DURATION, renewBefore, privateKey: key = {} } = spec;
  const commonName = spec.commonName ?? commonNamesOf(parseSubject(literalSubject ?? '') ?? []).at(-1) ?? '';
  const names = [spec.dnsNames, spec.ipAddresses, spec.uris, spec.emailAddresses, spec.otherNames];
  if (!commonName && !names.some((list) => list?.length))
    yield [
      'dnsNames',
      'a certificate needs a name; set one of commonName, dnsNames, ipAddresses, uris, emailAddresses, otherNames',
    ];
  if (Buffer.byteLength(commonName) > 64)
    yield ['commonName', 'X.509 allows 64 bytes here; put the name in dnsNames alone'];
  if (literalSubject && (spec.commonName ?? Object.values(subject).some((part) => part.length > 0)))
    yield ['literalSubject', 'it is the whole subject; remove commonName and subject, or remove it'];
  // cert-manager rewrites such a URI in its request, finds that the request differs from the spec, and never issues.
  if (spec.uris?.some((uri) => REWRITTEN_URI.test(uri)))
    yield [
      'uris',
      'write each scheme in lower case, percent-encode special characters, and leave out an empty fragment',
    ];

  if (renewBefore && spec.renewBeforePercentage)
    yield ['renewBeforePercentage', 'set either renewBefore or renewBeforePercentage'];
  if (renewBefore && parseDuration(renewBefore) >= parseDuration(duration))
    yield ['renewBefore', 'must be shorter than duration'];
  if (parseDuration(duration) * (1 - (spec.renewBeforePercentage ?? 0) / 100) < parseDuration('5m'))
    yield ['renewBeforePercentage', 'must leave at least 5m before the renewal'];

  const { algorithm = 'RSA', size = 0 } = key;
  if (size && algorithm === 'RSA' && (size < 2048 || size > 8192))
    yield ['privateKey.size', 'an RSA key has 2048 to 8192 bits'];
  if (size && algorithm === 'ECDSA' && ![256, 384, 521].includes(size))
    yield ['privateKey.size', 'an ECDSA key has 256, 384 or 521 bits'];
  if (spec.signatureAlgorithm && SIGNATURE_ALGORITHMS[spec.signatureAlgorithm].key !== algorithm)
    yield ['signatureAlgorithm', `must suit the ${algorithm} key`];

  const { nameConstraints: constraints, keystores: { pkcs12 } = {} } = spec;
  if (constraints && !(spec.isCA && (constraints.permitted ?? constraints.excluded)))
    yield ['nameConstraints', 'needs isCA: true, and permitted or excluded'];
  if (pkcs12 && Boolean(pkcs12.password) === Boolean(pkcs12.passwordSecretRef))
    yield ['keystores.pkcs12', 'set exactly one of passwordSecretRef and password'];
  const formats = spec.additionalOutputFormats?.map(({ type }) => type) ?? [];
  if (new Set(formats).size < formats.length) yield ['additionalOutputFormats', 'list each type once'];
  for (const name of Object.keys(spec.secretTemplate?.annotations ?? {}))
    if (name.startsWith(`${CERT_MANAGER}/`) && name !== ALLOW_INJECTION)
      yield ['secretTemplate.annotations', `${name} is set by the issuance; remove it`];
}

/** A cert-manager Certificate's spec, read as that of an Outrigger Certificate with cert-manager's defaults. */
export const certificateSpec = servedSpec(
  fields.superRefine((spec, context) => {
    if (context.issues.length > 0) return;
    for (const [field, message] of problemsIn(spec)) context.addIssue({ code: 'custom', path: [field], message });
  }),
).transform(({ keystores: { pkcs12 } = {}, privateKey: { size, ...key } = {}, ...spec }) => ({
  ...spec,
  /** The names as they were written, which is how the certificate spells them. */
  givenDnsNames: spec.dnsNames ?? [],
  dnsNames: spec.dnsNames?.map((name) => name.toLowerCase()),
  // In cert-manager this signs only the request. The issuer's key decides how the certificate is signed.
  signatureAlgorithm: undefined,
  privateKey: { rotationPolicy: 'Always' as const, ...key, size: size || undefined },
  keystores: pkcs12?.create ? { pkcs12: { ...pkcs12, create: true } } : undefined,
}));

export type ServedSpec = z.output<typeof certificateSpec> & CommonSpec;
