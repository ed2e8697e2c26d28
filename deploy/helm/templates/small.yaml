{{- if (.Values.small).enabled }}
{{- $name := include "qfleet.name" . }}
{{- $worker := .Values.worker }}

{{- /* A value that would have no effect is an error. */}}
{{- $unused := dict "nats.external.url" .Values.nats.external.url "producer.configSecret" .Values.producer.configSecret
  "worker.scope" (ne $worker.scope "all") "worker.autoscaling" $worker.autoscaling.enabled }}
{{- range $key, $value := omit $worker "slots" "drainSeconds" "fieldValidation" "configSecret" "mountServiceAccountToken" "scope" "autoscaling" "replicas" "resources" }}
  {{- $_ := set $unused (print "worker." $key) $value }}
{{- end }}
{{- range $key, $value := $unused }}
  {{- if $value }}{{ fail (printf "small.enabled runs one pod, with the values of producer, and takes no %s" $key) }}{{ end }}
{{- end }}

{{- $values := merge (dict "configSecret" $worker.configSecret) .Values.producer }}
{{- $args := concat (include "qfleet.producerArgs" .Values | fromYamlArray) (include "qfleet.workerArgs" $worker | fromYamlArray) }}
{{- /* As a producer, it is what the Service, the NetworkPolicy and the ServiceMonitor select. */}}
{{- $it := dict "root" . "name" $name "component" "producer" "pool" "small" "values" $values "args" $args "claim" $name -}}
apiVersion: apps/v1
kind: Deployment
{{ include "qfleet.metadata" $it }}
spec:
  replicas: 1
  {{- /* Only one process can have the queue. */}}
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "qfleet.selector" $it | nindent 6 }}
  template:
    {{- include "qfleet.pod" $it | nindent 4 }}
      automountServiceAccountToken: {{ $worker.mountServiceAccountToken }}
      {{- /* A worker's, and the wait before a producer is stopped. */}}
      terminationGracePeriodSeconds: {{ add $worker.drainSeconds 15 }}
      {{- include "qfleet.process" $it | nindent 6 }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "qfleet.metadata" (dict "root" . "name" $name "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  {{- include "qfleet.claim" (required "small.storage.size must be set" .Values.small.storage) | nindent 2 }}
{{- end }}
