{{- if .Values.monitoring.serviceMonitor.enabled }}
{{- $name := include "qfleet.name" . }}
{{- if not (.Values.small).enabled }}
{{- $workers := dict "root" . "name" (print $name "-worker") "component" "worker" -}}
apiVersion: v1
kind: Service
{{ include "qfleet.metadata" $workers }}
spec:
  clusterIP: None
  selector: {{- include "qfleet.selector" $workers | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "qfleet.metadata" (dict "root" . "name" $name "labels" .Values.monitoring.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {{- include "qfleet.selector" (dict "root" .) | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [producer, worker]}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.monitoring.serviceMonitor.interval }}
      {{- /* Else a target label named cluster would push qfleet's own aside. */}}
      honorLabels: true
{{- end }}
