apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: orders-prod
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
          - $values/apps/orders/prod.yaml
          - $values/apps/orders/versions/prod.yaml
    - repoURL: https://git.example.com/acme/gitops.git
      targetRevision: main
      ref: values
  destination:
    server: https://kubernetes.default.svc
    namespace: prod
  syncPolicy:
    automated: {prune: true}
