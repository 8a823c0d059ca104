{{- if .Values.valkey.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "leadline.name" . }}-valkey
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "leadline.selector" . | nindent 4 }}
    app.kubernetes.io/component: valkey
  ports:
    - { name: valkey, port: 6379, targetPort: valkey }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "leadline.name" . }}-valkey
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leadline.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "leadline.name" . }}-valkey
  selector:
    matchLabels:
      {{- include "leadline.selector" . | nindent 6 }}
      app.kubernetes.io/component: valkey
  template:
    metadata:
      labels:
        {{- include "leadline.selector" . | nindent 8 }}
        app.kubernetes.io/component: valkey
    spec:
      {{- include "leadline.pod" . | nindent 6 }}
      containers:
        - name: valkey
          image: {{ quote .Values.valkey.image }}
          workingDir: /data
          {{- /* An empty password would switch authentication off, and leadline has it inside an address. */}}
          command:
            - sh
            - -c
            - |
              case "$VALKEY_PASSWORD" in ""|*[!A-Za-z0-9_-]*)
                echo "VALKEY_PASSWORD must be letters, digits, - and _. Make one with: openssl rand -hex 32" >&2
                exit 1
              esac
              exec valkey-server --requirepass "$VALKEY_PASSWORD" --appendonly yes --maxmemory-policy noeviction "$@"
            - valkey
          env:
            - name: VALKEY_PASSWORD
              valueFrom:
                secretKeyRef: { name: {{ quote .Values.existingSecret }}, key: VALKEY_PASSWORD }
          ports:
            - { name: valkey, containerPort: 6379 }
          readinessProbe:
            tcpSocket: { port: valkey }
            periodSeconds: 5
          livenessProbe:
            tcpSocket: { port: valkey }
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          resources: {{- toYaml .Values.valkey.resources | nindent 12 }}
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.valkey.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.valkey.storage }}
{{- end }}
