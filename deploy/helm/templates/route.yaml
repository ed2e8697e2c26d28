{{- if and .Values.route.enabled .Values.producer.enabled }}
{{- $name := include "qfleet.name" . -}}
apiVersion: route.openshift.io/v1
kind: Route
{{ include "qfleet.metadata" (dict "root" . "name" $name "annotations" .Values.route.annotations) }}
spec:
  {{- with .Values.route.host }}
  host: {{ quote . }}
  {{- end }}
  path: {{ .Values.route.path | quote }}
  to: {kind: Service, name: {{ $name }}}
  port: {targetPort: http}
  tls: {termination: edge, insecureEdgeTerminationPolicy: Redirect}
{{- end }}
