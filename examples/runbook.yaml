# When the alarm web-5xx fires, go back to the last revision that was healthy, and check that this helped.
# The alarm must be the namespace's: tag it outrigger.dev/owner=<cluster>/shop.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
apiVersion: outrigger.dev/v1
kind: Runbook
metadata:
  name: web-errors
  namespace: shop
spec:
  triggers:
    - alarm: web-5xx
  steps:
    - rollback: { targetRef: { kind: Deployment, name: storefront } }
    - verify: { checks: [{ alarm: web-5xx }], within: 5m }
    - notify:
        message: The storefront was rolled back, and its errors have stopped.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
  namespace: shop
data:
  CHECKOUT: classic
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: storefront }
  template:
    metadata:
      labels: { app: storefront }
    spec:
      containers:
        - name: web
          image: nginx:1.28
          envFrom: [{ configMapRef: { name: storefront } }]
