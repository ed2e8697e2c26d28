{{- if .Values.networkPolicy.enabled }}
{{- $name := include "qfleet.name" . -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "qfleet.metadata" (dict "root" . "name" $name) }}
spec:
  podSelector:
    matchLabels: {{- include "qfleet.selector" (dict "root" .) | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [producer, worker]}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080}]
      {{- with .Values.networkPolicy.httpFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- if not .Values.nats.external.url }}
{{- $nats := dict "root" . "name" (print $name "-nats") "component" "nats" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "qfleet.metadata" $nats }}
spec:
  podSelector:
    matchLabels: {{- include "qfleet.selector" $nats | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* The monitoring port has no password, so it is left to the kubelet. */}}
  ingress:
    - ports: [{port: 4222}]
      from:
        - podSelector:
            matchLabels: {{- include "qfleet.selector" (dict "root" .) | nindent 14 }}
        {{- with .Values.networkPolicy.natsFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    - ports: [{port: 6222}]
      from:
        - podSelector:
            matchLabels: {{- include "qfleet.selector" $nats | nindent 14 }}
{{- end }}
{{- end }}
