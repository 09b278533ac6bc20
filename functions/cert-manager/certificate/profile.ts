import { requestedProfile } from '../../certificates/certificate/request.js';
import { canonicalIp } from '../../certificates/x509/names.js';
import type { Profile } from '../../certificates/x509/profile.js';
import { extendedUsagesOf } from '../../certificates/x509/usages.js';
import type { ServedSpec } from './spec.js';

/** cert-manager keeps the spelling of names, and repeats what the spec repeats. It reissues a certificate that does not. */
export function spelledProfile(spec: ServedSpec): Profile {
  const profile = requestedProfile(spec);
  const { givenDnsNames: dnsNames, emailAddresses = [], uris = [], ipAddresses = [], usages = [] } = spec;
  return {
    ...profile,
    names: {
      ...profile.names,
      dnsNames,
      emailAddresses,
      uris,
      ipAddresses: ipAddresses.map((ip) => canonicalIp(ip) ?? ip),
    },
    extendedUsages: usages.flatMap((usage) => extendedUsagesOf([usage])),
  };
}
