apiVersion: v1
kind: Service
metadata:
  {{- include "web.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "web.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "web.metadata" . | nindent 2 }}
spec:
  rules:
    - host: {{ .Release.Name }}.{{ .Values.domain }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ .Release.Name }}
                port:
                  name: http
