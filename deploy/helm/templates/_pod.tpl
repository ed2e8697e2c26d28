{{/* A pod's metadata and the start of its spec. Takes what qfleet.selector does, and values. */}}
{{- define "qfleet.pod" -}}
metadata:
  labels: {{- merge (include "qfleet.selector" . | fromYaml) (.values.podLabels | default dict) | toYaml | nindent 4 }}
  {{- with merge dict (.podAnnotations | default dict) (.values.podAnnotations | default dict) }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- /* A Service named qfleet would set QFLEET_* variables, which are flags. */}}
  enableServiceLinks: false
  {{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- if not (or .root.Values.openshift (.root.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  {{- $security = merge $security (dict "runAsUser" 65532 "runAsGroup" 65532 "fsGroup" 65532 "fsGroupChangePolicy" "OnRootMismatch") }}
  {{- end }}
  securityContext: {{- mergeOverwrite $security (.values.podSecurityContext | default dict) | toYaml | nindent 4 }}
  {{- with .root.Values.imagePullSecrets }}
  imagePullSecrets: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
  {{- with get $.values $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- if not .values.topologySpreadConstraints }}
  topologySpreadConstraints:
    {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
    - topologyKey: {{ . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "qfleet.selector" $ | nindent 10 }}
    {{- end }}
  {{- end }}
{{- end }}

{{/* What all containers have. Takes a component's values. */}}
{{- define "qfleet.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{- toYaml (.resources | default dict) | nindent 2 }}
{{- end }}

{{/* Go collects harder near the limit, rather than be killed. */}}
{{- define "qfleet.memoryLimit" -}}
- name: GOMEMLIMIT
  valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
{{- end }}

{{/* Takes a list of variable, Secret and key. */}}
{{- define "qfleet.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}}}
{{- end }}

{{/* Takes what qfleet.metadata does. */}}
{{- define "qfleet.disruptionBudget" -}}
{{- if .root.Values.podDisruptionBudgets -}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "qfleet.metadata" . }}
spec:
  maxUnavailable: {{ ternary "25%" 1 (eq .component "worker") }}
  {{- /* A NATS node that is catching up still counts for the quorum. */}}
  unhealthyPodEvictionPolicy: {{ ternary "IfHealthyBudget" "AlwaysAllow" (eq .component "nats") }}
  selector:
    matchLabels: {{- include "qfleet.selector" . | nindent 6 }}
{{- end }}
{{- end }}

{{/* The spec of a volume claim. Takes size and className. */}}
{{- define "qfleet.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .className }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ .size | quote }}}
{{- end }}
