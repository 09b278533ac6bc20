import * as z from 'zod';
import { GROUP, SYSTEM_NAMESPACE } from '../../../shared/names.js';
import {
  commonSpec,
  defineKind,
  duration,
  exactlyOneOf,
  labelSelector,
  matching,
  objectName,
  type ResourceOf,
  unchanging,
  validated,
} from '../../../shared/sdk/core.js';
import { secretKey } from '../../../shared/secrets/fields.js';
import { commonName, ipRange, keyTypeFields, listOf, uri, withKeySizes } from '../fields.js';
import { USAGES } from '../x509/usages.js';
import { remoteSigners } from './remote-fields.js';

/**
 * A Restore sets this annotation to the id of the issuer's original root, so that the issuer does not create a new one.
 */
export const RESTORED_ROOT_ANNOTATION = `${GROUP}/restored-root`;
export const DEFAULT_CA_DURATION = '3650d';
export const DEFAULT_CA_ALGORITHM = 'ECDSA';
export const DEFAULT_SETTLE = '5m';
export const DEFAULT_BUNDLE_KEY = 'ca.crt';
export const DEFAULT_BUDGETS = {
  local: { perCertificate: 20, perIssuer: 2000, period: '1h' },
  remote: { perCertificate: 5, perIssuer: 200, period: '24h' },
};

const crlDistributionPoints = listOf(uri, 'Written into each certificate.', 8);

const keyField = (ca: string, field: string, unset: string): string =>
  `(has(${ca}.privateKey) && has(${ca}.privateKey.${field}) ? ${ca}.privateKey.${field} : ${unset})`;
const algorithmOf = (ca: string) => keyField(ca, 'algorithm', `'${DEFAULT_CA_ALGORITHM}'`);
const sizeOf = (ca: string) => keyField(ca, 'size', `(${algorithmOf(ca)} == 'RSA' ? 2048 : 256)`);

const rootFields = z.object({
  commonName: commonName.describe('The name of the root.'),
  duration: duration('1h').optional().describe(`The root's lifetime. Default ${DEFAULT_CA_DURATION}.`),
  privateKey: withKeySizes(z.object(keyTypeFields(DEFAULT_CA_ALGORITHM)), DEFAULT_CA_ALGORITHM)
    .optional()
    .describe('The key of the root.'),
  generation: z.int().min(1).optional().describe('Raise it to roll over to a root with a new key. Default 1.'),
  settle: duration('1s')
    .optional()
    .describe(
      `The minimum time for each stage of a rollover, for pods that reload certificates by themselves. Default ${DEFAULT_SETTLE}.`,
    ),
});

const sharedRootFields = rootFields.extend({
  shared: matching(/^[a-z0-9][-a-z0-9]*$/, 63, 'must be lower-case letters, digits and hyphens')
    .optional()
    .describe("ClusterIssuers with the same name here have the same CA, in any of the deployment's clusters."),
});

const SAME_ROOT = {
  rule: [(ca: string) => `${ca}.commonName`, algorithmOf, sizeOf]
    .map((of) => `${of('self')} == ${of('oldSelf')}`)
    .join(' && '),
  message: 'another commonName or privateKey is another root, which nothing trusts yet; create a second issuer for it',
};
const MANAGED = 'Sign with a root that Outrigger makes and keeps in Secrets Manager.';

export const signers = {
  selfSigned: z.object({ crlDistributionPoints }).optional().describe('Each certificate signs itself.'),
  ca: z
    .object({
      secretName: objectName().describe(
        `The Secret with tls.crt and tls.key: beside an Issuer, in ${SYSTEM_NAMESPACE} for a ClusterIssuer.`,
      ),
      crlDistributionPoints,
      ocspServers: listOf(uri, 'Written into each certificate.', 8),
      issuingCertificateURLs: listOf(uri, 'Written into each certificate.', 8),
    })
    .optional()
    .describe('Sign with a CA that is in a Secret.'),
  managedCA: validated(rootFields, SAME_ROOT).optional().describe(MANAGED),
};

const patterns = (description: string) => listOf(z.string().min(1).max(256), description);
export const allow = z.object({
  dnsNames: patterns('`*` stands for one label or a part of one, `**` for any text, `{namespace}` for the requester.'),
  ipAddresses: listOf(ipRange, 'Ranges in CIDR form.'),
  uris: patterns('Patterns in which `*` stays within one segment.'),
  emailAddresses: patterns('Patterns in which `*` stays on its side of the @.'),
  commonNames: patterns('Patterns. A commonName that dnsNames allows needs none.'),
  usages: listOf(z.enum(USAGES), 'Usages besides those of TLS servers and clients.'),
  subject: z.boolean().optional().describe('Allow subject attributes besides the commonName, and otherNames.'),
  isCA: z.boolean().optional().describe('Allow CA certificates, whose holders can then sign any name.'),
});

const described = (field: keyof typeof DEFAULT_BUDGETS.local, text: string) =>
  `${text} Default ${DEFAULT_BUDGETS.local[field]}, or with ACME and Private CA ${DEFAULT_BUDGETS.remote[field]}.`;

export const budget = z
  .object({
    perCertificate: z.int().min(1).optional().describe(described('perCertificate', 'The limit for one Certificate.')),
    perIssuer: z
      .int()
      .min(1)
      .optional()
      .describe(described('perIssuer', "The limit for all of the issuer's Certificates together.")),
    period: duration('1m').optional().describe(described('period', 'The period that the limits apply to.')),
  })
  .optional()
  .describe('How many certificates it issues at most, besides renewals that are due.');

const bundle = z.object({
  configMapName: objectName().describe("The ConfigMap's name."),
  key: secretKey().optional().describe(`Default ${DEFAULT_BUNDLE_KEY}.`),
});
const BUNDLE = 'A ConfigMap with the roots to trust.';

const common = {
  isRenewable: ({ secretId }: { secretId?: string }) => secretId !== undefined,
  partReadersUse: ({ rollover, ...status }: { rollover?: { phase: string } }) => [status, rollover?.phase],
  status: z.object({
    subject: z.string().optional().describe('The subject of the CA.'),
    notAfter: z.string().optional().describe('When the first certificate of its chain expires.'),
    caCertificate: z.string().optional().describe('The root to trust, in PEM. During a rollover, both.'),
    secretId: z.string().optional().describe('Where Secrets Manager keeps a managed CA.'),
    readyFor: z.string().optional().describe('The ACME server or the Private CA that it can order from.'),
    account: z.string().optional().describe("The ACME account's URL."),
    rollover: z
      .object({
        phase: z.enum(['Trusting', 'Reissuing']).describe('The current stage.'),
        waitingFor: z.array(z.string()).describe('What the stage is waiting for. At most 20 are named.'),
      })
      .optional()
      .describe('The progress of a rollover, while one is under way.'),
    foreignBundles: z
      .array(z.string())
      .optional()
      .describe("The namespaces in which the trust bundle's name is taken."),
    routeProblems: z
      .array(z.string())
      .optional()
      .describe('The Ingresses and Gateways that could not be given a Certificate.'),
  }),
  columns: [{ name: 'Expires', jsonPath: '.status.notAfter', wide: true }],
};

const hasRoots = {
  rule: '!has(self.trustBundle) || !has(self.selfSigned)',
  fieldPath: '.trustBundle',
  message: 'a selfSigned issuer has no root to trust',
};

export const issuers = defineKind({
  ...common,
  kind: 'Issuer',
  plural: 'issuers',
  shortName: 'oissuer',
  namespaced: true,
  description: 'Signs the Certificates of its own namespace.',
  spec: validated(
    z.object({ ...signers, trustBundle: bundle.optional().describe(BUNDLE), budget, ...commonSpec }),
    exactlyOneOf(...Object.keys(signers)),
    hasRoots,
  ),
});

export const clusterIssuers = defineKind({
  ...common,
  kind: 'ClusterIssuer',
  plural: 'clusterissuers',
  shortName: 'oclusterissuer',
  namespaced: false,
  cleansUp: true,
  description: 'Signs Certificates in every namespace.',
  spec: validated(
    z.object({
      ...signers,
      managedCA: validated(sharedRootFields, SAME_ROOT, ...unchanging('shared'))
        .optional()
        .describe(MANAGED),
      ...remoteSigners,
      trustBundle: bundle
        .extend({ namespaceSelector: labelSelector().optional().describe('Which namespaces get it. Default all.') })
        .optional()
        .describe(BUNDLE),
      budget,
      allow: allow
        .optional()
        .describe(
          'If set, the issuer signs only what is listed. Otherwise it signs any name that does not belong to another namespace or to the cluster, for TLS only.',
        ),
      ...commonSpec,
    }),
    exactlyOneOf(...Object.keys({ ...signers, ...remoteSigners })),
    hasRoots,
    {
      rule: '!has(self.trustBundle) || !has(self.acme)',
      fieldPath: '.trustBundle',
      message: 'an ACME server does not publish its root',
    },
  ),
});

/** An Issuer or a ClusterIssuer. */
export type Issuer = ResourceOf<typeof clusterIssuers>;
export type IssuerStatus = z.infer<typeof common.status>;
export type ManagedCASpec = z.infer<typeof sharedRootFields>;
export type Allow = z.infer<typeof allow>;
