{{- if .Values.producer.enabled }}
{{- $it := dict "root" . "name" (include "qfleet.name" .) "component" "producer" -}}
apiVersion: v1
kind: Service
{{ include "qfleet.metadata" $it }}
spec:
  selector: {{- include "qfleet.selector" $it | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- else if not .Values.nats.external.url }}
{{- fail "without producers, set nats.external.url to the NATS of the release that has them" }}
{{- end }}
