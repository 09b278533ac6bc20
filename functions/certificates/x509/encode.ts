import 'reflect-metadata/lite'; // @peculiar/x509 does not load without it.
import { AsnConvert } from '@peculiar/asn1-schema';
import * as asn from '@peculiar/asn1-x509';
import * as x509 from '@peculiar/x509';
import type { Names, Profile } from './profile.js';
import { type Attribute, ATTRIBUTES, type Subject } from './subject.js';

/** The URLs where a verifier can learn more about a certificate's issuer. */
export interface IssuerLinks {
  crlDistributionPoints?: string[];
  ocspServers?: string[];
  issuingCertificateURLs?: string[];
}

/** What the issuer adds to a profile. The key identifiers are in hex. */
interface Issuance {
  keyId: string;
  caKeyId?: string;
  links: IssuerLinks;
}

export const derOf = (value: unknown): Buffer => Buffer.from(AsnConvert.serialize(value));

function encodeAttribute({ oid, value }: Attribute, usesIa5: boolean): asn.AttributeTypeAndValue {
  const isPrintable = /^[A-Za-z0-9 '()+,./:=?-]*$/.test(value);
  const wantsIa5 = usesIa5 && (oid === ATTRIBUTES.DC || oid === ATTRIBUTES.EMAILADDRESS) && /^[ -~]*$/.test(value);
  const form = wantsIa5 ? 'ia5String' : isPrintable ? 'printableString' : 'utf8String';
  return new asn.AttributeTypeAndValue({ type: oid, value: new asn.AttributeValue({ [form]: value }) });
}

/** x509.Name does not sort the attributes of a part, as DER requires. Go writes no IA5String in a subject. */
export function encodeSubject(subject: Subject, { usesIa5 = true } = {}): asn.Name {
  const inDerOrder = (part: Attribute[]) =>
    part.map((each) => encodeAttribute(each, usesIa5)).sort((a, b) => derOf(a).compare(derOf(b)));
  return new asn.Name(subject.map((part) => new asn.RelativeDistinguishedName(inDerOrder(part))));
}

/** x509.GeneralName has only two types of otherName, and a Certificate may ask for any. */
const encodeNames = (names: Names): asn.GeneralName[] => [
  ...names.dnsNames.map((dNSName) => new asn.GeneralName({ dNSName })),
  ...names.emailAddresses.map((rfc822Name) => new asn.GeneralName({ rfc822Name })),
  ...names.ipAddresses.map((iPAddress) => new asn.GeneralName({ iPAddress })),
  ...names.uris.map((uri) => new asn.GeneralName({ uniformResourceIdentifier: uri })),
  ...names.otherNames.map(({ oid, utf8Value }) => {
    const value = AsnConvert.serialize(new asn.DirectoryString({ utf8String: utf8Value }));
    return new asn.GeneralName({ otherName: new asn.OtherName({ typeId: oid, value }) });
  }),
];

function encodeSubtrees(names: Names): asn.GeneralSubtrees | undefined {
  const subtrees = encodeNames(names).map((base) => new asn.GeneralSubtree({ base }));
  return subtrees.length > 0 ? new asn.GeneralSubtrees(subtrees) : undefined;
}

function* profileExtensions({ subject, keyUsage, extendedUsages, isCA, names, nameConstraints }: Profile) {
  if (keyUsage) yield new x509.KeyUsagesExtension(keyUsage, true);
  if (extendedUsages.length > 0) yield new x509.ExtendedKeyUsageExtension(extendedUsages);
  yield new x509.BasicConstraintsExtension(isCA, undefined, true);

  const altNames = new asn.GeneralNames(encodeNames(names));
  // RFC 5280 wants the names critical when they are the only identity.
  if (altNames.length > 0) yield new x509.Extension(asn.id_ce_subjectAltName, !subject[0], derOf(altNames));

  if (!nameConstraints) return;
  const [permittedSubtrees, excludedSubtrees] = [nameConstraints.permitted, nameConstraints.excluded].map(
    encodeSubtrees,
  );
  const constraints = new asn.NameConstraints({ permittedSubtrees, excludedSubtrees });
  yield new x509.Extension(asn.id_ce_nameConstraints, nameConstraints.critical, derOf(constraints));
}

function* issuerExtensions({ keyId, caKeyId, links }: Issuance) {
  const { crlDistributionPoints = [], ocspServers: ocsp = [], issuingCertificateURLs: caIssuers = [] } = links;
  yield new x509.SubjectKeyIdentifierExtension(keyId);
  if (caKeyId) yield new x509.AuthorityKeyIdentifierExtension(caKeyId);
  if (crlDistributionPoints.length > 0) yield new x509.CRLDistributionPointsExtension(crlDistributionPoints);
  if (ocsp.length + caIssuers.length > 0) yield new x509.AuthorityInfoAccessExtension({ ocsp, caIssuers });
}

export function certificateExtensions(profile: Profile, issuance: Issuance): asn.Extensions {
  const extensions = [...profileExtensions(profile), ...issuerExtensions(issuance)];
  return new asn.Extensions(extensions.map(({ rawData }) => AsnConvert.parse(rawData, asn.Extension)));
}

/** The attribute with which a certificate request asks for the profile's extensions. */
export const extensionRequest = (profile: Profile): asn.Attribute =>
  AsnConvert.parse(new x509.ExtensionsAttribute([...profileExtensions(profile)]).rawData, asn.Attribute);
