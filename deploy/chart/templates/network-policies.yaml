{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "leadline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "leadline.botSelector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: 3000 }]
      {{- with .Values.networkPolicy.webhooksFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{ port: 9090 }]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- if .Values.networkPolicy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- if .Values.valkey.enabled }}
    - ports: [{ port: 6379 }]
      to:
        - podSelector:
            matchLabels:
              {{- include "leadline.selector" . | nindent 14 }}
              app.kubernetes.io/component: valkey
    {{- end }}
    {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
  {{- end }}
{{- if .Values.valkey.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "leadline.name" . }}-valkey
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "leadline.selector" . | nindent 6 }}
      app.kubernetes.io/component: valkey
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{ port: 6379 }]
      from:
        - podSelector:
            matchLabels: {{- include "leadline.botSelector" . | nindent 14 }}
{{- end }}
{{- end }}
