import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';

export type Sign = (method: string, url: URL, body?: string) => Promise<Record<string, string>>;

/** Gives the headers of a request, signed with the usual chain of AWS credentials. */
export function signerFor(region: string): Sign {
  const signer = new SignatureV4({
    service: 'execute-api',
    region,
    sha256: Sha256,
    credentials: defaultProvider({ clientConfig: { region } }),
  });
  return async (method, { protocol, hostname, host, pathname, searchParams }, body) => {
    const headers = { host, 'content-type': 'application/json' };
    const query = Object.fromEntries(searchParams);
    return (await signer.sign({ method, protocol, hostname, path: pathname, query, headers, body })).headers;
  };
}
