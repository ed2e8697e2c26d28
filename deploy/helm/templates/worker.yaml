{{- if not (.Values.small).enabled }}
{{- $pools := dict "default" .Values.worker }}
{{- range $pool, $own := .Values.worker.pools }}
  {{- $_ := set $pools $pool (mergeOverwrite (omit $.Values.worker "pools" "scope" "clusters" | deepCopy) $own) }}
{{- end }}

{{- range $pool, $values := $pools }}
{{- $name := print (include "qfleet.name" $) "-worker" (ternary "" (print "-" $pool) (eq $pool "default")) }}
{{- $args := include "qfleet.workerArgs" $values | fromYamlArray }}
{{- $it := dict "root" $ "name" $name "component" "worker" "pool" $pool "values" $values "args" $args }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "qfleet.metadata" $it }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "qfleet.selector" $it | nindent 6 }}
  template:
    {{- include "qfleet.pod" $it | nindent 4 }}
      automountServiceAccountToken: {{ $values.mountServiceAccountToken }}
      terminationGracePeriodSeconds: {{ add $values.drainSeconds 10 }}
      {{- include "qfleet.process" $it | nindent 6 }}
{{ include "qfleet.disruptionBudget" $it }}
{{- if $values.autoscaling.enabled }}
---
{{ include "qfleet.scaledObject" $it }}
{{- end }}
{{- end }}
{{- end }}
