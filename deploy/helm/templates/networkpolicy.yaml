{{- if .Values.networkPolicy.enabled }}
{{- $name := include "qfleet.name" . }}
{{- $nats := dict "root" . "name" (print $name "-nats") "component" "nats" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "qfleet.metadata" (dict "root" . "name" $name) }}
spec:
  podSelector:
    matchLabels: {{- include "qfleet.selector" (dict "root" .) | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [producer, worker]}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 8080}]
      {{- with .Values.networkPolicy.httpFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- /* OpenShift's DNS pods listen on 5353. */}}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- if include "qfleet.runsNATS" $ }}
    - ports: [{port: 4222}]
      to:
        - podSelector:
            matchLabels: {{- include "qfleet.selector" $nats | nindent 14 }}
    {{- end }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if include "qfleet.runsNATS" . }}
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
