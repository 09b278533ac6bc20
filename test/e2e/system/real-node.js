import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { Processes } from '../../../dist/sandbox/host/processes.js';
import { succeeds, waitFor } from '../../../dist/sandbox/host/wait.js';
import { layoutOf } from '../../../dist/sandbox/state.js';
import { NODE_IMAGE, packImage } from './image.js';
import { API_SERVICE_ADDRESS, GATEWAY_PORT, NODE_ADDRESS, NODE_NAME, run } from './namespaces.js';

/** Pods cannot reach the sandbox's loopback, and there is no kube-proxy. */
async function forward(address, port, url) {
  const server = createServer((client) =>
    pipeline(client, connect(new URL(url).port, '127.0.0.1'), client, () => client.destroy()),
  );
  await once(server.listen(port, address), 'listening');
  return server;
}

const containerdSettings = (folder) => `version = 2
root = "${folder}/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${NODE_IMAGE}"
cni = { bin_dir = "/usr/lib/cni", conf_dir = "${folder}/cni" }
# What a machine that is itself a container may lack.
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
`;

const POD_NETWORK = {
  cniVersion: '0.4.0',
  name: 'pods',
  type: 'bridge',
  bridge: 'pods',
  isDefaultGateway: true,
  ipam: { type: 'host-local', subnet: '10.201.0.0/24' },
};

const KUBELET_SETTINGS = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
  authentication: { webhook: { enabled: false }, anonymous: { enabled: true } },
  authorization: { mode: 'AlwaysAllow' },
  // It is a guest here, and manages nothing of the machine's.
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  evictionHard: { 'nodefs.available': '0%' },
  imageGCHighThresholdPercent: 100,
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  oomScoreAdj: 0,
  resolvConf: '',
  clusterDNS: [NODE_ADDRESS],
  clusterDomain: 'cluster.local',
};

/** Joins containerd and a kubelet to the sandbox's cluster. Gives the function that stops them. */
export async function startRealNode(state) {
  const { kubeconfig, logs } = layoutOf(state.folder);
  const folder = join(state.folder, 'node');
  mkdirSync(join(folder, 'cni'), { recursive: true });
  const write = (name, content) => (writeFileSync(join(folder, name), content), join(folder, name));
  const processes = new Processes(folder, logs);
  const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };
  const forwarders = [
    await forward(API_SERVICE_ADDRESS, 443, state.clusters[0].server),
    await forward(NODE_ADDRESS, GATEWAY_PORT, state.url),
  ];

  write('cni/pods.conf', JSON.stringify(POD_NETWORK));
  const settings = write('containerd.toml', containerdSettings(folder));
  const containerd = processes.start('containerd', ['containerd', '-c', settings], { env });
  const image = packImage(join(folder, 'image'), NODE_IMAGE, [process.execPath]);
  const importImage = async () => run('ctr', '--namespace=k8s.io', 'images', 'import', image);
  await waitFor('containerd to import the image', () => succeeds(importImage()));

  const flags = {
    config: write('kubelet.json', JSON.stringify(KUBELET_SETTINGS)),
    kubeconfig,
    'hostname-override': NODE_NAME,
    'node-ip': NODE_ADDRESS,
  };
  const command = [process.env.KUBELET, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
  const kubelet = processes.start('kubelet', command, { env });

  return async () => {
    try {
      // If either has died, the tests saw only pods that never start. Its log says why.
      processes.check('containerd', containerd);
      processes.check('kubelet', kubelet);
    } finally {
      await processes.stopAll();
      for (const server of forwarders) server.close().unref();
    }
  };
}
