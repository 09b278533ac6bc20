import { AsyncLocalStorage } from 'node:async_hooks';
import { ACMPCAClient } from '@aws-sdk/client-acm-pca';
import { Route53Client } from '@aws-sdk/client-route-53';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { pathOfRoute, ROUTES } from '../../functions/api/definition.js';
import { respond } from '../../functions/api/router.js';
import { certificatesCapability } from '../../functions/certificates/definition.js';
import { Vault } from '../../functions/certificates/issuer/vault.js';
import { Ledger } from '../../functions/certificates/ledger.js';
import { certificatesWith } from '../../functions/certificates/reconcilers.js';
import { overHttps } from '../../functions/certificates/remote/acme/client.js';
import { Acme } from '../../functions/certificates/remote/acme/issuer.js';
import { Route53 } from '../../functions/certificates/remote/acme/route53.js';
import { PrivateCA } from '../../functions/certificates/remote/private-ca.js';
import { Sweep } from '../../functions/sweep/sweep.js';
import { privateCA } from '../../sandbox/aws/private-ca.js';
import { Engine } from '../../shared/engine/engine.js';
import { KubeClient } from '../../shared/kube/client.js';
import { keyOf } from '../../shared/kube/objects.js';
import { AuditLog } from '../../shared/store/audit.js';
import { Records } from '../../shared/store/records.js';
import { parseDuration } from '../../shared/time/duration.js';
import { uniqueName } from './cluster.js';
import { awsConfig, newPlace, resourceNamed, sandbox } from './shared-sandbox.js';
import { requestHandlerFor, tableLike } from './stand-ins.js';
import { recordingTelemetry } from './telemetry.js';

export const table = await tableLike(await resourceNamed('AWS::DynamoDB::Table', 'Table'), awsConfig());
export const secretsManager = new SecretsManagerClient(awsConfig());
export const keyArn = (await resourceNamed('AWS::KMS::Key', 'Key')).attributes.Arn;
export const vault = new Vault(secretsManager, 'engine-tests', keyArn);

export const CALLER = 'arn:aws:iam::123456789012:user/on-call';

/** Each call that an invocation makes to anything outside it goes through its rig's `around`. */
const invocations = new AsyncLocalStorage();
afterAll(() => invocations.disable()); // or it would slow every promise of the worker's later files, and keep this one in memory
export function outward(call, send) {
  const invocation = invocations.getStore();
  return invocation ? invocations.exit(() => invocation.rig.around({ ...call, invocation }, send)) : send();
}

export function observed(service, client) {
  const middleware =
    (next, { commandName }) =>
    (args) =>
      outward({ service, name: commandName, isWrite: !/Get|Query|List|Describe/.test(commandName) }, () => next(args));
  client.middlewareStack.add(middleware, { step: 'initialize' });
  return client;
}
observed('table', table.client);
observed('vault', secretsManager);
const dns = new Route53(observed('route53', new Route53Client(awsConfig())));
const toAcme = (exchange) =>
  outward({ service: 'acme', name: exchange.method, isWrite: exchange.method === 'POST' }, () => overHttps(exchange));

/** The engine, the sweep and the API in this process, on a real API server and table, with a clock and a queue that the test holds. */
export class Rig {
  now = new Date('2030-01-01T00:00:00Z');
  /** Of an invocation, in milliseconds. */
  timeLimit = 60_000;
  queue = [];
  notices = [];
  /** The sweep's notices. */
  concerns = [];
  /** The objects in the bucket, by key. */
  archive = new Map();
  /** Each write to Kubernetes, as "METHOD path". */
  writes = [];
  /** Called before each request to Kubernetes. It may throw, or change the world. */
  intercept = async () => {};
  around = (_, send) => send();
  /** What becomes of a message that is sent: it can be lost, or doubled. */
  post = (message) => this.queue.push(message);
  /** Which of the messages that are due comes next. */
  pick = ([first]) => first;
  telemetry = recordingTelemetry();

  constructor(place, options) {
    const clock = () => this.now;
    const enqueue = async (_, hints, delay = 0) => {
      if (hints.length > 0)
        await outward({ service: 'queue', name: 'send', isWrite: true }, async () =>
          hints.forEach((hint) => this.send(hint, delay)),
        );
    };
    const notify = (notice) =>
      outward({ service: 'topic', name: 'publish', isWrite: true }, async () => void this.notices.push(notice));
    Object.assign(this, {
      place,
      clock,
      cluster: { alias: uniqueName('rig'), name: 'rig', ...options.cluster },
    });
    const { capability, ...work } = this.equip(options);
    this.engine = new Engine({ capability, ...work, kinds: capability.kinds, table, enqueue, notify, clock });
    Object.assign(this, { capability, records: new Records(table, capability.name, this.cluster.alias) });
  }

  /** What the engine runs. Commands and hints are about the capability's first kind, unless they say otherwise. */
  equip({ reconcilers }) {
    const requestHandler = requestHandlerFor(privateCA({ now: this.clock }));
    this.privateCA = observed('pca', new ACMPCAClient({ ...awsConfig(), requestHandler }));
    this.clusters = [this.cluster.alias];
    this.work = certificatesWith({
      ...{ vault, clusters: this.clusters, ledger: new Ledger(table) },
      acme: new Acme(vault, dns, toAcme, this.clock),
      awsPrivateCA: new PrivateCA(() => this.privateCA),
    });
    return { capability: certificatesCapability, ...this.work, ...(reconcilers && { reconcilers }) };
  }

  /** In the second cluster, with its watcher stopped, so that the bundled functions stay out of it. */
  static async create(options = {}) {
    const place = await newPlace('sandbox-2', options.namespace);
    if (!Rig.isAlone) {
      await place.setWatchers(0);
      await sandbox.settle();
      Rig.isAlone = true;
    }
    place.isWatched = false;
    return new this(place, options);
  }

  visit() {
    const json = async (request) => {
      await this.intercept(request);
      const [name, isWrite] = [`${request.method} ${request.path}`, request.method !== 'GET'];
      if (isWrite) this.writes.push(name);
      // What is done inside a tunnel is still the invocation's doing.
      const transport = request.transport && AsyncLocalStorage.bind(request.transport);
      return outward({ service: 'kube', name, isWrite, request }, () =>
        this.place.connection.json({ ...request, transport }),
      );
    };
    const deadline = new Date(this.now.getTime() + this.timeLimit);
    return {
      cluster: this.cluster,
      kube: new KubeClient({ json }),
      telemetry: this.telemetry,
      correlationId: 'test',
      deadline,
      wokenAt: this.now,
    };
  }

  hint(name, kind = this.capability.kinds[0].kind) {
    return { kind, name, ...(kind !== 'ClusterIssuer' && { namespace: this.place.namespace }), correlationId: 'test' };
  }

  send(hint, delay = 0) {
    this.post({ hint, delay, at: this.now.getTime() + delay * 1000 });
  }

  /** One invocation. What it queues stays queued. */
  invoke(hint) {
    return invocations.run({ rig: this, hint }, () => {
      if (hint.type === 'Chores Due') return this.engine.doChores(this.visit());
      if (hint.source) return this.engine.sourceChanged(hint.source, this.visit());
      return hint.name ? this.engine.reconcile(hint, this.visit()) : this.engine.checkDependencies(this.visit());
    });
  }

  /** What a watcher's event does: one invocation, and all that follows from it at once. */
  async reconcile(name, kind) {
    await this.invoke(this.hint(name, kind));
    await this.drain();
  }

  /** Invokes what is due, that many at once, until nothing is. */
  async drain(atOnce = 1) {
    const take = () => {
      const message = this.pick(this.queue.filter(({ at }) => at <= this.now.getTime()));
      return message ? this.queue.splice(this.queue.indexOf(message), 1) : [];
    };
    for (let count = 0; count < 400; count++) {
      const batch = Array.from({ length: atOnce }, take).flat();
      if (batch.length === 0) return;
      await Promise.all(batch.map(({ hint }) => this.invoke(hint)));
    }
    throw new Error('The queue does not come to rest.');
  }

  pass(duration) {
    this.now = new Date(this.now.getTime() + parseDuration(duration));
  }

  /** Moves the clock and runs the real sweep. Gives the events that it put, of this test's objects. */
  async sweep(duration = '0s') {
    this.pass(duration);
    const { namespace } = this.place;
    const events = [];
    const putEvents = async (_, batch) => (events.push(...batch), []);
    const putObject = async (key, body) => void this.archive.set(key, body);
    const notify = async (notice) => void this.concerns.push(notice);
    await new Sweep(
      { capabilities: [this.capability], table, putEvents, putObject, notify, clock: this.clock },
      this.visit(),
    ).run();

    const own = events.filter(
      ({ detail }) => !detail.name || detail.namespace === namespace || detail.name.startsWith(namespace),
    );
    for (const { type, detail } of own) this.send(detail.name ? detail : { type });
    await this.drain();
    return own;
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
    const { clock, telemetry } = this;
    const response = await respond(request, {
      ...{ deployment: 'outrigger', region: 'us-east-1', deadLetters: { counts: async () => [] } },
      clusters: [this.cluster],
      capabilities: [this.capability],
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

  /** Oldest first. */
  async audit() {
    const found = await new AuditLog(table, this.clock).read({
      cluster: this.cluster.alias,
      oldestFirst: true,
      limit: 1000,
    });
    return found.map(({ entry }) => entry);
  }

  get issued() {
    return this.telemetry.counts.CertificatesIssued ?? 0;
  }
}
