# Roll back any Deployment whose rollout has passed its progress deadline.
# It acts only in namespaces with the label outrigger.dev/rollback=enabled.
apiVersion: outrigger.dev/v1
kind: Runbook
metadata:
  name: stuck-deployments
  namespace: outrigger-system
spec:
  triggers:
    - alertmanager: { matchLabels: { alertname: KubeDeploymentRolloutStuck } }
  parameters:
    - { name: ns, fromLabel: namespace }
    - { name: workload, fromLabel: deployment }
  scope:
    namespaceSelector: { matchLabels: { outrigger.dev/rollback: enabled } }
  steps:
    - rollback: { targetRef: { kind: Deployment, name: $(workload), namespace: $(ns) } }
    - verify: { checks: [{ triggerCleared: {} }], within: 10m }
    - notify:
        message: The Deployment $(ns)/$(workload) was rolled back. Fix it in Git, and then resolve this run.
