# Drain a node that keeps losing and regaining its readiness. It acts only on nodes of EKS managed node groups, and on at
# most two in an hour. The node stays cordoned until you replace it or resolve the run.
apiVersion: outrigger.dev/v1
kind: Runbook
metadata:
  name: flapping-nodes
  namespace: outrigger-system
spec:
  triggers:
    - alertmanager: { matchLabels: { alertname: KubeNodeReadinessFlapping } }
  parameters:
    - { name: node, fromLabel: node }
  scope:
    selector: { matchExpressions: [{ key: eks.amazonaws.com/nodegroup, operator: Exists }] }
  steps:
    - drain: { node: $(node) }
    - notify:
        message: The node $(node) was drained. Replace it, or resolve this run to uncordon it.
  guardrails: { maxPerHour: 2 }
