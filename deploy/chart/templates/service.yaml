apiVersion: v1
kind: Service
metadata:
  name: {{ include "leadline.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "leadline.selector" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
