# What "outrigger convert" takes. It names the HTTP-01 solver, which will be answered by DNS-01.
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata: { name: letsencrypt }
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    privateKeySecretRef: { name: letsencrypt-account }
    solvers:
      - http01: { ingress: { ingressClassName: nginx } }
      - selector: { dnsZones: [example.com] }
        dns01: { route53: { region: eu-west-1 } }
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: { name: web, namespace: shop }
spec:
  secretName: web-tls
  duration: 2160h0m0s
  dnsNames: ['*.shop.example.com']
  issuerRef: { name: letsencrypt, kind: ClusterIssuer }
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: { name: db, namespace: shop }
spec:
  refreshInterval: 1h
  secretStoreRef: { name: aws, kind: ClusterSecretStore }
  target:
    template:
      data: { url: 'postgres://{{ .user }}:{{ .password | urlquery }}@db' }
  data:
    - secretKey: user
      remoteRef: { key: prod/shop/db, property: username }
    - secretKey: password
      remoteRef: { key: prod/shop/db, property: password }
---
apiVersion: velero.io/v1
kind: Schedule
metadata: { name: nightly, namespace: velero }
spec:
  schedule: CRON_TZ=Europe/Berlin 0 2 * * *
  template: { includedNamespaces: [shop] }
