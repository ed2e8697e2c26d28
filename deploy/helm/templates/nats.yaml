{{- if include "qfleet.runsNATS" . }}
{{- $name := print (include "qfleet.name" .) "-nats" }}
{{- $values := .Values.nats }}
{{- $config := .Files.Get "files/nats.conf" }}
{{- $routes := list }}
{{- range include "qfleet.natsHosts" . | splitList " " }}
  {{- $routes = append $routes (printf "'nats://route:$(ROUTE_PASSWORD)@%s:6222'" .) }}
{{- end }}
{{- $it := dict "root" . "name" $name "component" "nats" "values" $values "podAnnotations" (dict "checksum/config" (sha256sum $config)) -}}
apiVersion: v1
kind: ConfigMap
{{ include "qfleet.metadata" $it }}
data:
  nats.conf: | {{- $config | trim | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ include "qfleet.metadata" $it }}
spec:
  clusterIP: None
  {{- /* No node is ready until it has found the others. */}}
  publishNotReadyAddresses: true
  selector: {{- include "qfleet.selector" $it | nindent 4 }}
  ports:
    - {name: client, port: 4222, targetPort: client, appProtocol: tcp}
    - {name: route, port: 6222, targetPort: route, appProtocol: tcp}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "qfleet.metadata" $it }}
spec:
  replicas: 3
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "qfleet.selector" $it | nindent 6 }}
  template:
    {{- include "qfleet.pod" $it | nindent 4 }}
      automountServiceAccountToken: false
      containers:
        - name: nats
          {{- include "qfleet.image" $values.image | nindent 10 }}
          args: [--config=/etc/nats/nats.conf, --name=$(POD_NAME)]
          env:
            {{- include "qfleet.memoryLimit" . | nindent 12 }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- include "qfleet.secretEnv" (list "PASSWORD" .Values.secrets.nats "password") | nindent 12 }}
            {{- include "qfleet.secretEnv" (list "ROUTE_PASSWORD" .Values.secrets.nats "route-password") | nindent 12 }}
            {{- /* NATS parses a variable as configuration: unquoted, 12e45f would be a bad number. */}}
            - {name: NATS_USER, value: {{ squote $values.user | quote }}}
            - {name: NATS_PASSWORD, value: "'$(PASSWORD)'"}
            - {name: NATS_ROUTE_PASSWORD, value: "'$(ROUTE_PASSWORD)'"}
            - {name: NATS_ROUTES, value: {{ printf "[%s]" (join ", " $routes) | quote }}}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: monitor, containerPort: 8222}
          {{- /* A rollout goes on only once every stream has caught up. Later, no node is killed for the others' sake. */}}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 450
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            timeoutSeconds: 5
          {{- include "qfleet.container" $values | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /var/lib/nats}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        {{- include "qfleet.claim" $values.storage | nindent 8 }}
{{ include "qfleet.disruptionBudget" $it }}
{{- end }}
