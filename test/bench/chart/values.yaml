replicas: 1
image:
  repository: registry.example.com/web
  tag: latest
port: 8080
team: unowned
domain: example.com
config:
  LOG_LEVEL: info
  LOG_FORMAT: json
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 256Mi
