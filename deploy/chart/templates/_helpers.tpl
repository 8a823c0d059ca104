{{/* Short enough for a suffix, and for the hash that a StatefulSet adds to a label. */}}
{{- define "leadline.name" -}}
{{- ternary .Release.Name (printf "%s-leadline" .Release.Name) (contains "leadline" .Release.Name) | trunc 44 | trimSuffix "-" -}}
{{- end }}

{{- define "leadline.selector" -}}
app.kubernetes.io/name: leadline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The server and the workers, and not Valkey. */}}
{{- define "leadline.botSelector" -}}
{{ include "leadline.selector" . }}
leadline/runs: bot
{{- end }}

{{- define "leadline.labels" -}}
{{ include "leadline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "leadline.pod" -}}
automountServiceAccountToken: false
{{- /* A Service named leadline would otherwise set LEADLINE_PORT to its own address. */}}
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
