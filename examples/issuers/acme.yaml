# Let's Encrypt's staging server, with proofs in Route 53. Each namespace can have only names under its own.
apiVersion: outrigger.dev/v1
kind: ClusterIssuer
metadata: { name: letsencrypt }
spec:
  acme:
    server: https://acme-staging-v02.api.letsencrypt.org/directory
    email: platform@example.com
    solvers: [{ dns01: { route53: {} } }]
  allow:
    dnsNames: ['{namespace}.example.com', '*.{namespace}.example.com']
