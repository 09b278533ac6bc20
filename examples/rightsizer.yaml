# The catalog asks for far more than it uses. Resize it, and put it back if the alarm catalog-latency fires.
# The alarm must be the namespace's: tag it outrigger.dev/owner=<cluster>/shop.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: outrigger.dev/v1
kind: Rightsizer
metadata:
  name: catalog
  namespace: shop
spec:
  targetRef: { kind: Deployment, name: catalog }
  mode: Apply
  containerPolicies:
    - containerName: '*'
      minAllowed: { cpu: 50m, memory: 64Mi }
  budget: { monthlyUSD: 200 }
  checks:
    - alarm: catalog-latency
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: catalog }
  template:
    metadata:
      labels: { app: catalog }
    spec:
      containers:
        - name: web
          image: nginx:1.28
          resources:
            requests: { cpu: '1', memory: 2Gi }
            limits: { memory: 4Gi }
