import type { Convention } from '../../certificates/certificate/convention.js';
import { DEFAULT_DURATION } from '../../certificates/certificate/kind.js';
import { validityFrom } from '../../certificates/lifetime.js';
import { certificates } from './kind.js';
import type { ServedInput } from './observe.js';
import { spelledProfile } from './profile.js';
import { storeSecret } from './secret.js';

/** cert-manager adds nothing to an empty subject, keeps the names' spelling, and does not shorten a lifetime to the CA's. */
export const certManagerConvention: Convention = {
  kind: certificates.kind,
  termsOf({ resource: { spec }, now }: ServedInput) {
    return { profile: spelledProfile(spec), ...validityFrom(now, spec.duration ?? DEFAULT_DURATION) };
  },
  store: storeSecret,
};
