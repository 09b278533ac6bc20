import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dynamoDb } from '../../../sandbox/aws/dynamodb.js';
import { ec2 } from '../../../sandbox/aws/ec2.js';
import { lambdaApi } from '../../../sandbox/aws/lambda-api.js';
import { Metrics } from '../../../sandbox/aws/metrics.js';
import { otherService, queryService } from '../../../sandbox/aws/moto.js';
import { rds } from '../../../sandbox/aws/rds.js';
import { route53 } from '../../../sandbox/aws/route53.js';
import { secretsManager } from '../../../sandbox/aws/secrets-manager.js';
import { Emulator } from '../../../sandbox/aws/service.js';
import { UserFunctions } from '../../../sandbox/aws/user-functions.js';
import { VolumeContents } from '../../../sandbox/aws/volume-contents.js';
import { SandboxClock } from '../../../sandbox/clock.js';
import { Stacks } from '../../../sandbox/cloudformation/stacks.js';
import { crds, events, namespaces } from '../../../shared/kube/builtins.js';
import { KubeClient } from '../../../shared/kube/client.js';
import { discover } from '../../../shared/kube/discovery.js';
import { ignoreNotFound } from '../../../shared/kube/errors.js';
import { pathOf } from '../../../shared/kube/objects.js';
import { deleting, patching } from '../../../shared/testing/controllers/controller.js';
import { senderTo } from '../aws/client.js';
import { connect } from '../cluster.js';
import { eventually } from '../eventually.js';
import { CachedCluster } from './cached-cluster.js';
import { dynaliteTable, itemsIn } from './dynalite-table.js';
import { postgres } from './postgres-server.js';
import { SimulatedWorld } from './simulated.js';

/** What start-server.js has started. */
export const server = JSON.parse(process.env.TEST_SERVER);

const real = connect(server.access, server.access.token);
afterAll(() => real.close());

const [moto, clock] = [new Emulator(server.moto), new SandboxClock()];
const functions = new UserFunctions(Promise.resolve(moto), new Metrics(clock), clock);
const volumeContents = new VolumeContents();
const SERVICES = {
  DynamoDBClient: dynamoDb(new Stacks()).service,
  EC2Client: ec2(moto, volumeContents),
  ElasticLoadBalancingV2Client: queryService(moto, 'elasticloadbalancing'),
  LambdaClient: lambdaApi(moto, functions),
  RDSClient: rds(moto, { isConcernedBy: () => false }),
  Route53Client: route53(moto),
  S3Client: otherService(moto, 's3'),
  SecretsManagerClient: secretsManager(moto, async () => {}, clock),
  SSMClient: otherService(moto, 'ssm'),
};
const SENDERS = Object.fromEntries(Object.entries(SERVICES).map(([name, service]) => [name, senderTo(service)]));
const table = await dynaliteTable();

/** The uids of what no test has made. */
let lasting;

async function uidsOfEverything() {
  const kube = new KubeClient(real);
  const uids = new Set();
  const note = async (type) => {
    for await (const { items } of kube.metadataPages(type)) for (const { metadata } of items) uids.add(metadata.uid);
  };
  await Promise.all((await discover(kube, ['list', 'delete'])).types.map(note));
  return uids;
}

/** A real API server, dynalite, moto and PostgreSQL, with the simulation's controllers. */
export class ServerWorld extends SimulatedWorld {
  table = table;
  postgres = postgres;
  volumeContents = volumeContents;

  constructor(seed) {
    super(seed, new CachedCluster(real));
    Object.assign(this.senders, SENDERS);
  }

  async start() {
    await super.start(server.kubeletPort);
    lasting ??= await uidsOfEverything();
    return this;
  }

  items() {
    return itemsIn(table);
  }

  publishVersion(name, order) {
    return functions.publish(name, order);
  }

  execs() {
    return readFileSync(server.execLog, 'utf8')
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  async kubectl(args, input = '') {
    const { error, stdout, stderr } = await new Promise((resolve) => {
      const options = { env: { KUBECONFIG: server.kubeconfig, HOME: server.folder } };
      const child = execFile(server.kubectl, args, options, (error, stdout, stderr) =>
        resolve({ error, stdout, stderr }),
      );
      child.stdin.on('error', () => {}).end(input); // it may be gone before it has read this
    });
    if (args[0] !== 'get') await this.connection.noteWritesToAll();
    if (error) throw new Error(stderr.trim() || error.message);
    return stdout;
  }

  /** Deletes all that the test has made, with no regard for finalizers. It throws if anything stays. */
  async clear() {
    const { connection } = this;
    const send = (request) => connection.json(request).catch(ignoreNotFound);
    async function remove({ type, object }) {
      const { name, finalizers } = object.metadata;
      if (finalizers && type.kind !== crds.kind) await send(patching(type, object, { metadata: { finalizers: null } }));
      await send(deleting(type, object, { gracePeriodSeconds: 0 }));
      if (type.kind !== namespaces.kind) return;
      await send({ method: 'DELETE', path: pathOf(events, { namespace: name }) });
      await send({
        method: 'PUT',
        path: `${pathOf(namespaces, { name })}/finalize`,
        body: { metadata: { name }, spec: { finalizers: [] } },
      });
    }
    async function left() {
      await connection.refresh();
      const all = connection.types().flatMap((type) => connection.objects(type).map((object) => ({ type, object })));
      // The API server keeps these itself.
      return all.filter(
        ({ type, object }) => !lasting.has(object.metadata.uid) && !/^(APIService|IPAddress|Lease)$/.test(type.kind),
      );
    }

    const made = await left();
    // A webhook or a policy could refuse the rest, and a CRD or a namespace takes its objects with it.
    const turnOf = ({ type }) =>
      type.apiVersion.startsWith('admission') ? 0 : [crds.kind, namespaces.kind].includes(type.kind) ? 2 : 1;
    for (const turn of [0, 1, 2]) await Promise.all(made.filter((each) => turnOf(each) === turn).map(remove));
    await eventually(async () => {
      if (made.some(({ type }) => type.kind === crds.kind)) connection.noteWrite(pathOf(crds));
      expect((await left()).map(({ type, object }) => `${type.kind} ${object.metadata.name}`)).toEqual([]);
    });
  }
}
