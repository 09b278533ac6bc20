import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { calculateJwkThumbprint, flattenedVerify, importJWK } from 'jose';
import { loopbackPair } from '../../sandbox/host/loopback-pair.js';
import { RootCA } from '../../sandbox/aws/private-ca.js';
import { sha256 } from '../../shared/digest.js';
import { DAY, HOUR } from '../../shared/time/duration.js';
import { base64 } from './cluster.js';

const PAIR = loopbackPair();

const problem = (status, type, headers) => ({
  status,
  headers,
  body: { type: `urn:ietf:params:acme:error:${type}`, detail: 'No' },
});

/** An ACME server that keeps a test's time and can be made to misbehave. The system tests use Pebble. */
export class AcmeServer {
  accounts = new Map();
  orders = [];
  /** Each request's path. */
  requests = [];
  /** May give a problem in place of the answer. */
  refuse = () => undefined;
  problem = problem;

  url = 'https://acme.invalid';
  pair = PAIR;

  /** It has no port. A rig reaches it through `exchange`. */
  static async inProcess(zone, clock) {
    return Object.assign(new AcmeServer(), { zone, clock, ca: new RootCA('ACME', await clock()) });
  }

  static async start(zone, clock) {
    const acme = await AcmeServer.inProcess(zone, clock);
    acme.server = createServer(acme.pair, async (request, response) => {
      const reply = await acme.exchange({ url: acme.url + request.url, body: await text(request) });
      response.writeHead(reply.status, reply.headers).end(reply.text);
    });
    await once(acme.server.listen(0, '127.0.0.1'), 'listening');
    return Object.assign(acme, { url: `https://127.0.0.1:${acme.server.address().port}` });
  }

  async exchange({ url, body: sent }) {
    const { pathname } = new URL(url);
    this.requests.push(pathname);
    const { status = 200, headers, body = '' } = this.refuse(pathname) ?? (await this.answer(pathname, sent));
    return {
      status,
      headers: { 'replay-nonce': randomUUID(), ...headers },
      text: typeof body === 'string' ? body : JSON.stringify(body),
    };
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** For a ClusterIssuer. */
  get spec() {
    return { server: `${this.url}/directory`, caBundle: base64(this.pair.cert), solvers: [{ dns01: { route53: {} } }] };
  }

  async answer(path, body) {
    const { url } = this;
    if (path === '/directory')
      return { body: { newNonce: `${url}/nonce`, newAccount: `${url}/account`, newOrder: `${url}/order` } };
    if (path === '/nonce') return {};
    const jws = JSON.parse(body);
    const { alg, kid, jwk = this.accounts.get(kid) } = JSON.parse(Buffer.from(jws.protected, 'base64url'));
    const payload = JSON.parse(
      Buffer.from((await flattenedVerify(jws, await importJWK(jwk, alg))).payload).toString() || '{}',
    );
    const thumbprint = await calculateJwkThumbprint(jwk);
    if (path === '/account')
      return this.accounts.set(`${url}/${thumbprint}`, jwk) && { headers: { location: `${url}/${thumbprint}` } };
    if (path === '/order') {
      const proofs = payload.identifiers.map(({ value }) => ({ value, token: randomUUID(), status: 'pending' }));
      return { status: 201, headers: { location: `${url}/order/${this.orders.push({ proofs }) - 1}` } };
    }

    const [, part, number, index] = path.split('/');
    const order = this.orders[number];
    if (part === 'certificate') return { body: order.chain };
    if (part === 'finalize') {
      const now = (await this.clock()).getTime();
      order.chain = this.ca.sign(Buffer.from(payload.csr, 'base64url'), new Date(now - HOUR), new Date(now + 90 * DAY));
    }
    if (index === undefined) return { body: this.viewOf(order, number) };

    const proof = order.proofs[index];
    const domain = proof.value.replace('*.', '');
    if (part === 'challenge') {
      const wanted = Buffer.from(sha256(`${proof.token}.${thumbprint}`), 'hex').toString('base64url');
      proof.status = (await this.zone.records()).includes(`_acme-challenge.${domain}. "${wanted}"`)
        ? 'valid'
        : 'invalid';
    }
    const error = proof.status === 'invalid' ? problem(403, 'unauthorized').body : undefined;
    const challenges = [{ ...proof, error, type: 'dns-01', url: `${url}/challenge/${number}/${index}` }];
    return {
      body: { status: proof.status, identifier: { value: domain }, wildcard: domain !== proof.value, challenges },
    };
  }

  viewOf({ proofs, chain }, number) {
    const open = ['invalid', 'pending'].find((each) => proofs.some(({ status }) => status === each));
    return {
      status: open ?? (chain ? 'valid' : 'ready'),
      authorizations: proofs.map((_, index) => `${this.url}/authorization/${number}/${index}`),
      finalize: `${this.url}/finalize/${number}`,
      certificate: chain && `${this.url}/certificate/${number}`,
    };
  }
}
