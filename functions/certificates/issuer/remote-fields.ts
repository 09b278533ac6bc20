import * as z from 'zod';
import { matching, objectName } from '../../../shared/engine/fields.js';
import { SYSTEM_NAMESPACE } from '../../../shared/names.js';
import { secretKey } from '../../../shared/secrets/fields.js';
import { listOf } from '../fields.js';

// The issuers that are outside Outrigger. They name addresses and things of the account, so only a ClusterIssuer has them.

const ignored = () => z.string().max(256).optional().describe('Accepted from cert-manager manifests; no effect.');
const domains = (description: string) => listOf(z.string().min(1).max(254), description);

const solver = z.object({
  selector: z
    .object({ dnsNames: domains('These very names.'), dnsZones: domains('These domains, and all below them.') })
    .optional()
    .describe('Which names it is for. Default all.'),
  dns01: z
    .object({
      route53: z
        .object({
          hostedZoneID: matching(/^[A-Z0-9]+$/, 32, "must be a zone's id, such as Z0123456789ABC")
            .optional()
            .describe("Default this account's public zone that the name is in."),
          region: ignored(),
        })
        .describe("It is written with the function's own role."),
    })
    .describe('Prove it by a TXT record.'),
});

const acme = z.object({
  server: matching(/^https:\/\/[!-~]+$/, 512, "must be the directory's URL, with https")
    .refine((url) => URL.canParse(url), 'must be a URL')
    .describe("The directory's URL. Using it agrees to the server's terms."),
  email: z.string().max(254).optional().describe('The contact of a new account.'),
  profile: z.string().max(64).optional().describe("One of the server's profiles."),
  caBundle: z
    .string()
    .max(65_536)
    .optional()
    .describe('For a private server, the roots of its TLS certificate: PEM, in base64.'),
  privateKeySecretRef: z
    .object({ name: objectName().describe('Its name.'), key: secretKey().optional().describe('Default tls.key.') })
    .optional()
    .describe(`If ${SYSTEM_NAMESPACE} has this Secret, its key is copied to Secrets Manager, and its account goes on.`),
  externalAccountBinding: z
    .object({
      keyID: z.string().min(1).max(512).describe('As the CA gave it.'),
      keySecretRef: z
        .object({ name: objectName().describe('Its name.'), key: secretKey().describe('Its key.') })
        .describe(`A Secret in ${SYSTEM_NAMESPACE} with the HMAC key, in base64url.`),
      keyAlgorithm: ignored(),
    })
    .optional()
    .describe('For a CA that needs to know its customer.'),
  solvers: z.array(solver).min(1).max(16).describe('How names are proved. The most specific applies.'),
});

export const remoteSigners = {
  acme: acme.optional().describe("Order from an ACME server, such as Let's Encrypt."),
  awsPrivateCA: z
    .object({
      arn: matching(
        /^arn:[-a-z]+:acm-pca:[-a-z0-9]+:\d{12}:certificate-authority\/[-0-9a-f]+$/,
        200,
        "must be a certificate authority's ARN",
      ).describe("The CA's."),
    })
    .optional()
    .describe('Order from AWS Private CA.'),
};

export type AcmeSpec = z.infer<typeof acme>;
