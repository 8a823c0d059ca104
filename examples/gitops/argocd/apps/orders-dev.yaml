apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: orders-dev
  namespace: argocd
spec:
  project: default
  sources:
    - repoURL: https://git.example.com/acme/templates.git
      targetRevision: v1.0.0
      path: charts/service
      helm:
        releaseName: orders
        valueFiles:
          - $values/apps/orders/base.yaml
          - $values/apps/orders/dev.yaml
          - $values/apps/orders/versions/dev.yaml
    - repoURL: https://git.example.com/acme/gitops.git
      targetRevision: main
      ref: values
  destination:
    server: https://kubernetes.default.svc
    namespace: dev
  syncPolicy:
    automated: {prune: true}
