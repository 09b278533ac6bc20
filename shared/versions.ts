let collator: Intl.Collator | undefined;

/** For versions that are only numbers and dots. */
export const compareVersions = (a: string, b: string): number =>
  (collator ??= new Intl.Collator('en', { numeric: true })).compare(a, b);

/** A version as one number, which CEL can compare too. */
export function rankOf(version: string): number {
  const [major = 0, minor = 0, patch = 0] = version.split('.').map((part) => Number.parseInt(part));
  return major * 1e12 + minor * 1e6 + patch;
}
