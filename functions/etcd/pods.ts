import { digestOf } from '../../shared/digest.js';
import { parseDuration, SECOND } from '../../shared/time/duration.js';
import { compareVersions } from '../../shared/versions.js';
import { DEFAULTS } from './kind.js';
import { type Names, PORTS, SHAPE_ANNOTATION, VOTER_LABEL } from './names.js';
import type { Shape } from './record.js';

const [VOLUME, TLS] = ['/var/lib/etcd', '/etc/etcd/tls'];
const [DATA, SNAPSHOT] = [`${VOLUME}/data`, `${VOLUME}/snapshot.db`];
const USER = 65532;

const flags = (values: Record<string, string | boolean>): string[] =>
  Object.entries(values).map(([name, value]) => `--${name}=${value}`);

const isFrom = (least: string, { version }: Shape): boolean => compareVersions(version, least) >= 0;

/** Within the Pod Security Standard "restricted". */
function containerOf(name: string, { image, version, resources = DEFAULTS.resources }: Shape) {
  return {
    name,
    resources,
    image: image ?? `${DEFAULTS.image}:v${version}`,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [{ name: 'data', mountPath: VOLUME }],
  };
}

function podOf(ordinal: number, { nodeSelector, tolerations }: Shape, names: Names) {
  const apart = (topologyKey: string, weight: number) => ({
    weight,
    podAffinityTerm: { topologyKey, labelSelector: { matchLabels: names.selector } },
  });
  const preferred = [apart('kubernetes.io/hostname', 100), apart('topology.kubernetes.io/zone', 100)];
  return {
    nodeSelector,
    tolerations,
    automountServiceAccountToken: false,
    enableServiceLinks: false, // a Service named etcd would set variables that etcd takes for flags
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: 'RuntimeDefault' },
      fsGroup: USER,
      fsGroupChangePolicy: 'OnRootMismatch',
    },
    volumes: [{ name: 'data', persistentVolumeClaim: { claimName: names.member(ordinal) } }],
  };
}

const identityOf = (ordinal: number, names: Names) => ({
  name: names.member(ordinal),
  'data-dir': DATA,
  'initial-advertise-peer-urls': names.peerUrl(ordinal),
});

function commandOf(ordinal: number, shape: Shape, names: Names, token: string): string[] {
  const tls = (side: string) => ({
    [`${side}cert-file`]: `${TLS}/tls.crt`,
    [`${side}key-file`]: `${TLS}/tls.key`,
    [`${side}trusted-ca-file`]: `${TLS}/ca.crt`,
    [`${side}client-cert-auth`]: true,
  });
  return [
    'etcd',
    ...flags({
      ...identityOf(ordinal, names),
      ...tls(''),
      ...tls('peer-'),
      'initial-cluster-token': token,
      logger: 'zap',
      'listen-client-urls': `https://0.0.0.0:${PORTS.client}`,
      'listen-peer-urls': `https://0.0.0.0:${PORTS.peer}`,
      'listen-metrics-urls': `http://0.0.0.0:${PORTS.metrics}`,
      'advertise-client-urls': `https://${names.host(ordinal)}:${PORTS.client}`,
      // The CA is this cluster's alone, and the check would make a quorum depend on reverse DNS.
      [`${isFrom('3.6', shape) ? '' : 'experimental-'}peer-skip-client-san-verification`]: true,
      'pre-vote': true, // or a member that returns would depose the leader
      'auto-compaction-retention': `${parseDuration(shape.keepHistory ?? DEFAULTS.keepHistory) / SECOND}s`,
    }),
  ];
}

/** It has no liveness probe: restarting members that lack a quorum does not give them one. */
export function templateOf(ordinal: number, shape: Shape, isVoter: boolean, names: Names, token: string) {
  const [pod, container] = [podOf(ordinal, shape, names), containerOf('etcd', shape)];
  const etcd = {
    ...container,
    command: commandOf(ordinal, shape, names, token),
    envFrom: [{ configMapRef: { name: names.member(ordinal) } }],
    ports: (['client', 'peer', 'metrics'] as const).map((name) => ({ name, containerPort: PORTS[name] })),
    readinessProbe: {
      httpGet: { path: '/health?exclude=NOSPACE', port: PORTS.metrics },
      periodSeconds: 3,
      timeoutSeconds: 3,
    },
    volumeMounts: [...container.volumeMounts, { name: 'tls', mountPath: TLS, readOnly: true }],
  };
  return {
    metadata: {
      labels: { ...selectorOf(ordinal, names), ...names.labels, ...(isVoter && { [VOTER_LABEL]: 'true' }) },
      annotations: { [SHAPE_ANNOTATION]: digestOf(shape) },
    },
    spec: {
      ...pod,
      containers: [etcd],
      volumes: [...pod.volumes, { name: 'tls', secret: { secretName: names.serverSecret } }],
    },
  };
}

export const selectorOf = (ordinal: number, names: Names) => ({ 'app.kubernetes.io/instance': names.member(ordinal) });

/** etcd's image has no shell. The function sends the snapshot here, so the pod needs no way to S3. */
const RECEIVER = `const fs = require('fs');
require('http').createServer((request, response) =>
  require('stream').pipeline(request, fs.createWriteStream('${SNAPSHOT}'), (error) => {
    if (error) return response.destroy(console.error(error.message));
    fs.rmSync('${DATA}', { recursive: true, force: true });
    response.end('{}', () => setTimeout(process.exit, 1000));
  })).listen(${PORTS.restore}, '127.0.0.1').requestTimeout = 0;`;

export function restorePodOf(
  ordinal: number,
  shape: Shape,
  names: Names,
  { token, nodeImage }: { token: string; nodeImage: string },
) {
  const alone = {
    'initial-cluster': `${names.member(ordinal)}=${names.peerUrl(ordinal)}`,
    'initial-cluster-token': token,
  };
  const restore = [isFrom('3.5', shape) ? 'etcdutl' : 'etcdctl', 'snapshot', 'restore', SNAPSHOT];
  return {
    ...podOf(ordinal, shape, names),
    restartPolicy: 'Never',
    // Older versions resolve the member's address, and it has no pod yet.
    hostAliases: [{ ip: '127.0.0.1', hostnames: [names.host(ordinal)] }],
    initContainers: [{ ...containerOf('receive', shape), image: nodeImage, command: ['node', '-e', RECEIVER] }],
    containers: [
      {
        ...containerOf('restore', shape),
        command: [...restore, ...flags({ ...identityOf(ordinal, names), ...alone })],
      },
    ],
  };
}
