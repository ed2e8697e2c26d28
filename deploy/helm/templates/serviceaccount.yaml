{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{ include "qfleet.metadata" (dict "root" . "name" (include "qfleet.serviceAccount" .) "annotations" .Values.serviceAccount.annotations) }}
automountServiceAccountToken: false
{{- end }}
