{{- if .Values.producer.enabled }}
{{- $name := include "qfleet.name" . }}
{{- $values := .Values.producer }}
{{- $args := list (print "--poll-interval=" $values.pollInterval) (print "--resync-interval=" $values.resyncInterval) }}
{{- $args = append $args (print "--deletion-budget=" (int $values.deletionBudget.objects)) }}
{{- $args = append $args (print "--critical-deletion-budget=" (int $values.deletionBudget.critical)) }}
{{- with .Values.bundle }}{{ $args = append $args (print "--bundle=" .) }}{{ end }}
{{- with .Values.integrations }}{{ $args = append $args (print "--integrations=" (join "," .)) }}{{ end }}
{{- range .Values.options }}{{ $args = append $args (print "--option=" .) }}{{ end }}
{{- $it := dict "root" . "name" (print $name "-producer") "component" "producer" "values" $values "args" $args -}}
apiVersion: apps/v1
kind: Deployment
{{ include "qfleet.metadata" $it }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "qfleet.selector" $it | nindent 6 }}
  template:
    {{- include "qfleet.pod" $it | nindent 4 }}
      automountServiceAccountToken: false
      {{- include "qfleet.process" $it | nindent 6 }}
---
apiVersion: v1
kind: Service
{{ include "qfleet.metadata" (dict "root" . "name" $name "component" "producer") }}
spec:
  selector: {{- include "qfleet.selector" $it | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{ include "qfleet.disruptionBudget" $it }}
{{- else if not .Values.nats.external.url }}
{{- fail "without producers, set nats.external.url to the NATS of the release that has them" }}
{{- end }}
