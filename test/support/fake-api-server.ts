import { createServer } from 'node:https';
import { encodeKey, generateKey } from '../../functions/certificates/x509/keys.js';
import { NO_NAMES } from '../../functions/certificates/x509/profile.js';
import { signCertificate } from '../../functions/certificates/x509/sign.js';
import { subjectNamed } from '../../functions/certificates/x509/subject.js';
import { listen } from '../../sandbox/host/network.js';
import { Connection } from '../../shared/kube/connection.js';

const key = await generateKey({ algorithm: 'ECDSA', size: 256 });
const names = { ...NO_NAMES, ipAddresses: ['127.0.0.1'] };
const profile = { subject: subjectNamed('fake'), names, keyUsage: 0, extendedUsages: [], isCA: false };
const ca = signCertificate({ profile, key, notBefore: new Date(0), notAfter: new Date('2099-01-01') }).x509.toString();

const cleanUps = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

/** A TLS server for the failures that a real API server cannot be asked to make. `answer` gets each request in turn. */
export async function fakeApiServer(answer, options = {}) {
  const observed = { requests: [], handshakes: 0, lookUps: 0 };
  const server = createServer({ cert: ca, key: encodeKey(key) }, (request, response) => {
    const query = Object.fromEntries(new URL(request.url, 'https://fake').searchParams);
    observed.requests.push({ method: request.method, query, headers: request.headers });
    answer({ query, response, count: observed.requests.length });
  }).on('secureConnection', () => observed.handshakes++);
  const port = await listen(server);

  const locate = async () => (observed.lookUps++, { server: `https://127.0.0.1:${port}`, ca });
  const connection = new Connection({ locate, token: async () => 'token', ...options });
  cleanUps.push(() => (connection.close(), server.closeAllConnections(), server.close()));
  return { connection, observed, server };
}

export const json = (response, body, status = 200, headers = {}) =>
  response.writeHead(status, headers).end(JSON.stringify(body));
