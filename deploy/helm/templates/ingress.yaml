{{- if and .Values.ingress.enabled .Values.producer.enabled }}
{{- $name := include "qfleet.name" . }}
{{- $host := required "ingress.host must be set" .Values.ingress.host | quote -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "qfleet.metadata" (dict "root" . "name" $name "annotations" .Values.ingress.annotations) }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ $host }}]
      {{- with .Values.ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ $host }}
      http:
        paths:
          - path: {{ .Values.ingress.path | quote }}
            pathType: Prefix
            backend:
              service: {name: {{ $name }}, port: {name: http}}
{{- end }}
