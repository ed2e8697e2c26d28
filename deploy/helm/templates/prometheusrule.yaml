{{- if and .Values.monitoring.prometheusRule.enabled .Values.producer.enabled }}
{{- $values := .Values.monitoring.prometheusRule }}
{{- $group := first (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- $unknown := $values.disabled }}
{{- range $group.rules }}
  {{- $unknown = without $unknown .alert }}
  {{- if not (has .alert $values.disabled) }}
    {{- /* Each release watches its own namespace. */}}
    {{- $expr := regexReplaceAll `qfleet_\w+` .expr (printf "${0}{namespace=%q}" $.Release.Namespace) | replace "}{" "," }}
    {{- $rules = append $rules (mergeOverwrite . (dict "expr" $expr "labels" $values.alertLabels)) }}
  {{- end }}
{{- end }}
{{- with $unknown }}{{ fail (print "monitoring.prometheusRule.disabled: there is no alert " (join ", " .)) }}{{ end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "qfleet.metadata" (dict "root" . "name" (include "qfleet.name" .) "labels" $values.labels) }}
spec:
  groups:
    - name: {{ $group.name }}
      rules: {{- toYaml $rules | nindent 8 }}
{{- end }}
