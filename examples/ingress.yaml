# An Ingress that asks for its own certificate, from a CA whose root is also kept in a ConfigMap.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: admin
  namespace: shop
  annotations: { outrigger.dev/issuer: staff }
spec:
  tls: [{ hosts: [admin.example.com], secretName: admin-tls }]
  rules: [{ host: admin.example.com }]
---
apiVersion: outrigger.dev/v1
kind: Issuer
metadata: { name: staff, namespace: shop }
spec:
  managedCA: { commonName: Shop Staff }
  trustBundle: { configMapName: staff-roots }
