import tls from 'node:tls';

/** For a process that talks only on loopback. A machine may put P-384 first, which triples the cost of a handshake. */
export function preferQuickCurves(): void {
  tls.DEFAULT_ECDH_CURVE = 'P-256:X25519:P-384:P-521'; // PostgreSQL takes only the first
}
