apiVersion: outrigger.dev/v1
kind: ClusterIssuer
metadata: { name: corporate }
spec:
  awsPrivateCA:
    arn: arn:aws:acm-pca:eu-west-1:111122223333:certificate-authority/11111111-2222-3333-4444-555555555555
  allow:
    dnsNames: ['*.{namespace}.svc']
  trustBundle: { configMapName: corporate-roots }
