/** For `place.workload`. */
export const sized = (resources, spec = {}, pod = {}) => ({
  spec,
  pod: {
    containers: [{ name: 'app', image: 'app:1', resources }],
    volumes: [],
    terminationGracePeriodSeconds: 0,
    ...pod,
  },
});

export const onGroup = (group) => ({
  nodeSelector: { 'eks.amazonaws.com/nodegroup': group },
  tolerations: [{ key: 'group', value: group }],
});

/** A condition that is given takes the place of the one of its type, and the others stay. */
export async function patchPodStatus(place, { metadata: { name } }, { conditions: given = [], ...status }) {
  const { conditions: present = [] } = (await place.get('Pod', name)).status;
  const conditions = [...present.filter(({ type }) => !given.some((each) => each.type === type)), ...given];
  return place.patch('Pod', name, { status: { ...status, conditions } }, { subresource: 'status' });
}

/** As a kubelet reports a container that was OOM-killed, and runs again. */
export function killPod(place, pod, finishedAt) {
  const lastState = { terminated: { reason: 'OOMKilled', exitCode: 137, finishedAt } };
  const containerStatuses = pod.status.containerStatuses.map((each) => ({
    ...each,
    lastState,
    restartCount: each.restartCount + 1,
  }));
  return patchPodStatus(place, pod, { containerStatuses });
}

export const utilizationOf = (name, averageUtilization) => ({
  type: 'Resource',
  resource: { name, target: { type: 'Utilization', averageUtilization } },
});
