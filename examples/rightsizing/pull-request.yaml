# Proposes the advice as a pull request. The cluster's setting "repositories" must allow the file.
apiVersion: outrigger.dev/v1
kind: Rightsizer
metadata:
  name: storefront
  namespace: shop
  annotations:
    outrigger.dev/git-file: apps/shop/storefront/values.yaml
    outrigger.dev/helm-values: resources
spec:
  targetRef: { kind: Deployment, name: storefront }
  mode: Apply
