{{/* Short enough for the longest pool name within KEDA's limit of 54. */}}
{{- define "qfleet.name" -}}
{{ ternary .Release.Name (print .Release.Name "-qfleet") (contains "qfleet" .Release.Name) | trunc 30 | trimSuffix "-" }}
{{- end }}

{{- define "qfleet.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (ternary (include "qfleet.name" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{/* Takes root, and optionally component and pool. No version, so that an upgrade restarts only what changed. */}}
{{- define "qfleet.selector" -}}
app.kubernetes.io/name: qfleet
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- with .component }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- with .pool }}
qfleet/pool: {{ . | quote }}
{{- end }}
{{- end }}

{{/* Takes the same and name, and optionally labels and annotations. */}}
{{- define "qfleet.metadata" -}}
metadata:
  name: {{ .name }}
  namespace: {{ .root.Release.Namespace | quote }}
  labels:
    {{- $own := include "qfleet.selector" . | fromYaml }}
    {{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
    {{- merge $own (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes an image's values. */}}
{{- define "qfleet.image" -}}
image: {{ ternary (print .repository "@" .digest) (print .repository ":" .tag) (not (empty .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}

{{/* The NATS pods' host names, with spaces between. */}}
{{- define "qfleet.natsHosts" -}}
{{- $name := print (include "qfleet.name" .) "-nats" -}}
{{ $name }}-0.{{ $name }} {{ $name }}-1.{{ $name }} {{ $name }}-2.{{ $name }}
{{- end }}

{{/* Not empty if the release runs the three NATS nodes. */}}
{{- define "qfleet.runsNATS" -}}
{{- if not (or .Values.nats.external.url (.Values.small).enabled) }}true{{ end }}
{{- end }}
