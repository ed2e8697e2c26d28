{{- if .Values.monitoring.dashboard.enabled }}
{{- $values := .Values.monitoring.dashboard -}}
apiVersion: v1
kind: ConfigMap
{{ include "qfleet.metadata" (dict "root" . "name" (print (include "qfleet.name" .) "-dashboard") "labels" $values.labels "annotations" $values.annotations) }}
data:
  qfleet.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
