{{- if and .Values.producer.enabled (not (.Values.small).enabled) }}
{{- $values := .Values.producer }}
{{- $args := include "qfleet.producerArgs" .Values | fromYamlArray }}
{{- $it := dict "root" . "name" (print (include "qfleet.name" .) "-producer") "component" "producer" "values" $values "args" $args -}}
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
{{ include "qfleet.disruptionBudget" $it }}
{{- end }}
