{{/* Scales one pool by the slots that its own clusters want. Takes what qfleet.process does. */}}
{{- define "qfleet.scaledObject" -}}
{{- $scaling := .values.autoscaling }}
{{- if gt (int $scaling.minReplicas) (int $scaling.maxReplicas) }}
  {{- fail (printf "worker pool %s: autoscaling.minReplicas is above maxReplicas" .pool) }}
{{- end }}
{{- $matchers := list (printf "namespace=%q" .root.Release.Namespace) }}
{{- if ne (.values.scope | default "all") "all" }}
  {{- $matchers = append $matchers (printf "internal=\"%t\"" (eq .values.scope "internal")) }}
{{- end }}
{{- with .values.clusters }}
  {{- $matchers = append $matchers (printf "cluster=~%q" (join "," . | regexQuoteMeta | replace "," "|")) }}
{{- end }}
{{- $trigger := dict
  "serverAddress" (required "worker.autoscaling.prometheus must be the URL of a Prometheus" $scaling.prometheus)
  "query" (printf "sum(max by (cluster) (qfleet_wanted_slots{%s}))" (join "," $matchers))
  "threshold" (int .values.slots | toString) -}}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
{{ include "qfleet.metadata" . }}
spec:
  scaleTargetRef: {name: {{ .name }}}
  minReplicaCount: {{ $scaling.minReplicas }}
  maxReplicaCount: {{ $scaling.maxReplicas }}
  triggers:
    - type: prometheus
      metadata: {{- mergeOverwrite $trigger $scaling.triggerMetadata | toYaml | nindent 8 }}
      {{- with $scaling.authenticationRef }}
      authenticationRef: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
