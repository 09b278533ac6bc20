# One application in every cluster: first in staging, which must stay healthy for a while, and then in the rest.
apiVersion: outrigger.dev/v1
kind: FleetRollout
metadata:
  name: banner
  namespace: outrigger-system
spec:
  namespace: banner
  source:
    manifests: |
      apiVersion: v1
      kind: Namespace
      metadata: {name: banner}
      ---
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: banner}
      spec:
        replicas: ${values.replicas}
        selector: {matchLabels: {app: banner}}
        template:
          metadata: {labels: {app: banner}}
          spec:
            containers:
              - name: banner
                image: registry.example.com/banner:1.0
                env: [{name: GREETING, value: 'Hello from ${cluster.alias}'}]
                resources: {limits: {cpu: 100m, memory: 64Mi}}
  values:
    - set: { replicas: 1 }
    - clusters: { matchLabels: { tier: prod } }
      set: { replicas: 2 }
  waves:
    - clusters: { matchLabels: { tier: staging } }
      soak: 10s
    - maxParallel: 10
  timeout: 2m
