{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "leadline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - { hosts: [{{ quote $.Values.ingress.host }}], secretName: {{ quote . }} }
  {{- end }}
  rules:
    - host: {{ quote .Values.ingress.host }}
      http:
        paths:
          {{- range list "/hooks" "/reports" }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service: { name: {{ include "leadline.name" $ }}, port: { name: http } }
          {{- end }}
{{- end }}
