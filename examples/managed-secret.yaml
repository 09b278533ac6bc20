# A token that is generated in Secrets Manager, and rotated each month.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: outrigger.dev/v1
kind: ManagedSecret
metadata: { name: api-key, namespace: shop }
spec:
  secretName: api-key
  sources:
    - secretId: outrigger/sandbox/shop/api-key # outrigger/<cluster>/<namespace>/…
      generate: [{ key: token, length: 40 }]
      rotation: { schedule: '0 3 1 * *' }
  template:
    mergePolicy: Merge
    data: { header: 'Bearer {{ .token }}' }
  restartDependents: true
