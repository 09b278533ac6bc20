# Roll back any StatefulSet whose update is stuck. A person approves each run, since the new version may have migrated data.
# It acts only in namespaces with the label outrigger.dev/rollback=enabled.
apiVersion: outrigger.dev/v1
kind: Runbook
metadata:
  name: stuck-statefulsets
  namespace: outrigger-system
spec:
  triggers:
    - alertmanager: { matchLabels: { alertname: KubeStatefulSetUpdateNotRolledOut } }
  parameters:
    - { name: ns, fromLabel: namespace }
    - { name: workload, fromLabel: statefulset }
  scope:
    namespaceSelector: { matchLabels: { outrigger.dev/rollback: enabled } }
  steps:
    - rollback: { targetRef: { kind: StatefulSet, name: $(workload), namespace: $(ns) } }
    - verify: { checks: [{ triggerCleared: {} }], within: 10m }
    - notify:
        message: The StatefulSet $(ns)/$(workload) was rolled back. Fix it in Git, and then resolve this run.
  guardrails: { approval: Required }
