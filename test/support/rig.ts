import { ACMPCAClient } from '@aws-sdk/client-acm-pca';
import { Route53Client } from '@aws-sdk/client-route-53';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { capabilityEndpoints } from '../../functions/api-endpoints.js';
import { ROUTES } from '../../functions/api-routes.js';
import { respond } from '../../functions/api/router.js';
import { catalog } from '../../functions/catalog.js';
import { certificatesCapability } from '../../functions/certificates/definition.js';
import { CAKeyStore } from '../../functions/certificates/issuer/key-store.js';
import { Ledger } from '../../functions/certificates/ledger.js';
import { certificatesWith } from '../../functions/certificates/reconcilers.js';
import { overHttps } from '../../functions/certificates/remote/acme/client.js';
import { Acme } from '../../functions/certificates/remote/acme/issuer.js';
import { Route53 } from '../../functions/certificates/remote/acme/route53.js';
import { PrivateCA } from '../../functions/certificates/remote/private-ca.js';
import { privateCA } from '../../sandbox/aws/private-ca.js';
import { pathOfRoute } from '../../shared/api/route.js';
import { keyOf } from '../../shared/kube/objects.js';
import { outward, Simulation } from '../../shared/testing/index.js';
import { awsClient, clientOfService } from './aws/client.js';
import { world } from './worlds/current.js';

export const secretsManager = awsClient(SecretsManagerClient);
const route53 = awsClient(Route53Client);

export const CALLER = 'arn:aws:iam::123456789012:user/on-call';

/** A simulation in one namespace of the test's world, with the API. It runs the certificates, unless a subclass equips it otherwise. */
export class Rig extends Simulation {
  /** Other tests' objects may be in the cluster. */
  isOwn = ({ detail: { name, namespace } }) =>
    !name || namespace === this.place.namespace || name.startsWith(this.place.namespace);

  constructor(place, options) {
    const { controllers, table, seed } = world();
    super({
      connection: place.connection,
      controllers,
      table,
      seed,
      cluster: { alias: world().newName('rig'), name: 'rig', ...options.cluster },
    });
    Object.assign(this, { place, world: Object.assign(world(), { clock: this.clock }) });
    const { capability, ...behaviour } = this.equip(options);
    this.install(capability, behaviour);
  }

  /** What the engine runs. Commands and hints are about the capability's first kind, unless they say otherwise. */
  equip({ reconcilers }) {
    const toAcme = (exchange) =>
      outward({ service: 'acme', name: exchange.method, isWrite: exchange.method === 'POST' }, () =>
        this.reachAcme(exchange),
      );
    this.keyStore = new CAKeyStore(secretsManager, 'engine-tests', this.world.home.keyArn);
    this.privateCA = clientOfService(
      ACMPCAClient,
      privateCA({ now: this.clock }),
      async (name, input, send) => (await this.interceptPrivateCA?.(input), send()),
    );
    const dns = new Route53(async (role) => this.route53As(role));
    this.clusters = [this.cluster.alias];
    this.services = {
      keyStore: this.keyStore,
      clusters: this.clusters,
      ledger: new Ledger(this.table),
      acme: new Acme(this.keyStore, dns, toAcme, this.clock, async (name) => this.lookUpCname(name)),
      awsPrivateCA: new PrivateCA(() => this.privateCA),
    };
    this.work = certificatesWith(this.services);
    return { capability: certificatesCapability, ...this.work, ...(reconcilers && { reconcilers }) };
  }

  reachAcme = overHttps;
  route53As = () => route53;
  lookUpCname = () => undefined;

  static async create(options = {}) {
    return new this(await world().newPlace(options.namespace), options);
  }

  hint(name, kind = this.capability.kinds[0].kind) {
    const isNamespaced =
      this.capability.kinds.find((each) => each.kind === kind)?.namespaced ?? kind !== 'ClusterIssuer';
    return { kind, name, ...(isNamespaced && { namespace: this.place.namespace }), correlationId: 'test' };
  }

  /** What a watcher's event does: one invocation, and all that follows from it at once. */
  async reconcile(name, kind) {
    await this.invoke(this.hint(name, kind));
    await this.drain();
  }

  /** Lambda kills the first invocation that makes such a call, once the call has taken effect. */
  killAfter(isLast) {
    let hasKilled = false;
    this.around = async (call, send) => {
      const answer = await send();
      if (!hasKilled && isLast(call)) hasKilled = call.invocation.isDead = true;
      return answer;
    };
  }

  /** Calls the API as API Gateway would. The event that it sends is queued, but a sweep that it asks for is not run. */
  async api(name, input = {}, { body = JSON.stringify(input), ...backend } = {}) {
    const { method } = ROUTES[name];
    const query = Object.fromEntries(Object.entries(input).map(([key, value]) => [key, String(value)]));
    const request = {
      routeKey: `${method} ${pathOfRoute(name)}`,
      requestContext: { authorizer: { iam: { userArn: CALLER } } },
      ...(method === 'GET' ? { queryStringParameters: query } : { body }),
    };
    const putEvents = async (_, events) => (
      events.filter(({ detail }) => detail.name).forEach(({ detail }) => this.send(detail)),
      []
    );
    const { clock, telemetry, table } = this;
    const response = await respond(request, capabilityEndpoints, {
      deployment: 'outrigger',
      region: 'us-east-1',
      routes: [],
      deadLetters: { counts: async () => [] },
      clusters: [this.cluster],
      capabilities: [this.capability],
      disabledCapabilities: catalog.filter(({ name }) => name !== this.capability.name),
      table,
      putEvents,
      clock,
      telemetry,
      ...backend,
    });
    const answer = JSON.parse(response.body);
    if (response.statusCode !== 200)
      throw Object.assign(new Error(answer.error.message), { ...answer.error, status: response.statusCode });
    expect(ROUTES[name].response.parse(answer)).toEqual(answer); // so that the OpenAPI file tells the truth
    return answer;
  }

  /** A command about one resource, and all that follows from it at once. */
  async command(name, resource, input = {}) {
    const answer = await this.api(name, { ...this.address(resource), ...input });
    await this.drain();
    return answer;
  }

  address(name) {
    return {
      cluster: this.cluster.alias,
      kind: this.capability.kinds[0].shortName,
      namespace: this.place.namespace,
      name,
    };
  }

  async record(name, kind) {
    return (await this.records.all()).find(({ sk }) => sk === keyOf(this.hint(name, kind)));
  }

  get issued() {
    return this.telemetry.counts.CertificatesIssued ?? 0;
  }
}
