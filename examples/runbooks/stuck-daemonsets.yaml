# Roll back any DaemonSet whose rollout is stuck. If a broken node is the cause, the run finds nothing to change, and fails.
# It acts only in namespaces with the label outrigger.dev/rollback=enabled.
apiVersion: outrigger.dev/v1
kind: Runbook
metadata:
  name: stuck-daemonsets
  namespace: outrigger-system
spec:
  triggers:
    - alertmanager: { matchLabels: { alertname: KubeDaemonSetRolloutStuck } }
  parameters:
    - { name: ns, fromLabel: namespace }
    - { name: workload, fromLabel: daemonset }
  scope:
    namespaceSelector: { matchLabels: { outrigger.dev/rollback: enabled } }
  steps:
    - rollback: { targetRef: { kind: DaemonSet, name: $(workload), namespace: $(ns) } }
    - verify: { checks: [{ triggerCleared: {} }], within: 10m }
    - notify:
        message: The DaemonSet $(ns)/$(workload) was rolled back. Fix it in Git, and then resolve this run.
