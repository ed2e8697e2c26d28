{{/* The containers and volumes of a producer or worker. Takes root, component, values and args, and for small mode claim. */}}
{{- define "qfleet.process" -}}
{{- $all := .root.Values }}
{{- $external := $all.nats.external }}
{{- $auth := ternary "password" $external.auth (empty $external.url) }}
{{- $args := list (ternary .component "up" (not ($all.small).enabled)) "--listen=:8080" "--config=/etc/qfleet/config/config.toml" (print "--log-level=" $all.logLevel) }}
{{- $mounts := dict "config" (.values.configSecret | default $all.secrets.config) }}
{{- /* Writable volumes, by name: a path and a source. */}}
{{- $disks := dict }}
{{- /* A saas file's repository passes through a temporary file. A site may have mounted /tmp itself. */}}
{{- $mountPaths := list }}
{{- range .values.extraVolumeMounts }}{{ $mountPaths = append $mountPaths (clean .mountPath) }}{{ end }}
{{- if and (or (eq .component "worker") ($all.small).enabled) (not (has "/tmp" $mountPaths)) }}
  {{- $_ := set $disks "qfleet-tmp" (list "/tmp" (dict "emptyDir" dict)) }}
{{- end }}

{{- if ($all.small).enabled }}
  {{- $auth = "none" }}
  {{- $args = append $args "--data-dir=/var/lib/qfleet/queue" }}
  {{- $_ := set $disks "queue" (list "/var/lib/qfleet" (dict "persistentVolumeClaim" (dict "claimName" .claim))) }}
{{- else if $external.url }}
  {{- $args = append $args (print "--nats=" $external.url) }}
  {{- if eq $auth "creds" }}
    {{- $args = append $args "--nats-creds=/etc/qfleet/nats-creds/nats.creds" }}
    {{- $_ := set $mounts "nats-creds" $all.secrets.nats }}
  {{- end }}
  {{- with $external.caSecret }}
    {{- $args = append $args "--nats-ca=/etc/qfleet/nats-ca/ca.crt" }}
    {{- $_ := set $mounts "nats-ca" . }}
  {{- end }}
  {{- with $external.clientCertSecret }}
    {{- $args = concat $args (list "--nats-cert=/etc/qfleet/nats-cert/tls.crt" "--nats-key=/etc/qfleet/nats-cert/tls.key") }}
    {{- $_ := set $mounts "nats-cert" . }}
  {{- end }}
{{- else }}
  {{- $urls := list }}
  {{- range include "qfleet.natsHosts" .root | splitList " " }}
    {{- $urls = append $urls (printf "nats://%s:4222" .) }}
  {{- end }}
  {{- $args = append $args (print "--nats=" (join "," $urls)) }}
{{- end }}
{{- if eq $auth "password" }}
  {{- $args = append $args (print "--nats-user=" $all.nats.user) }}
{{- end }}

{{- /* Values that later releases added are absent after an upgrade with --reuse-values. */}}
{{- $git := $all.git | default dict }}
{{- $bundle := include "qfleet.bundle" $all }}
{{- $readsGit := and (eq .component "producer") (hasPrefix "git+" $bundle) }}
{{- $overSSH := hasPrefix "git+ssh://" $bundle }}
{{- if $readsGit }}
  {{- $args = append $args "--git-cache=/var/cache/qfleet/git" }}
  {{- $_ := set $disks "git-cache" (list "/var/cache/qfleet" (dict "emptyDir" (dict "sizeLimit" $git.cacheSize))) }}
  {{- if $overSSH }}
    {{- $args = concat $args (list "--git-ssh-key=/etc/qfleet/git-ssh/ssh-privatekey" "--git-known-hosts=/etc/qfleet/git-ssh/known_hosts") }}
    {{- $_ := set $mounts "git-ssh" (required "for SSH, git.secret must name a Secret with ssh-privatekey and known_hosts" $git.secret) }}
  {{- end }}
  {{- with $git.user }}
    {{- $args = append $args (print "--git-user=" .) }}
  {{- end }}
  {{- with $git.caSecret }}
    {{- $args = append $args "--git-ca=/etc/qfleet/git-ca/ca.crt" }}
    {{- $_ := set $mounts "git-ca" . }}
  {{- end }}
{{- end }}
{{- if $all.dryRun }}
  {{- $args = append $args "--dry-run" }}
{{- end -}}

serviceAccountName: {{ include "qfleet.serviceAccount" .root }}
containers:
  - name: {{ .component }}
    {{- include "qfleet.image" (merge dict $all.image (dict "tag" .root.Chart.AppVersion)) | nindent 4 }}
    args: {{- concat $args .args (.values.extraArgs | default list) | toYaml | nindent 6 }}
    env:
      {{- include "qfleet.memoryLimit" . | nindent 6 }}
      {{- if eq $auth "password" }}
      {{- include "qfleet.secretEnv" (list "QFLEET_NATS_PASSWORD" $all.secrets.nats "password") | nindent 6 }}
      {{- end }}
      {{- if eq .component "producer" }}
      {{- include "qfleet.secretEnv" (list "QFLEET_TOKEN" $all.secrets.tokens "token") | nindent 6 }}
      {{- include "qfleet.secretEnv" (list "QFLEET_WEBHOOK_TOKEN" $all.secrets.tokens "webhook-token") | nindent 6 }}
      {{- end }}
      {{- if and $readsGit $git.secret (not $overSSH) }}
      {{- include "qfleet.secretEnv" (list "QFLEET_GIT_TOKEN" $git.secret "token") | nindent 6 }}
      {{- end }}
      {{- with .values.extraEnv }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    {{- with .values.extraEnvFrom }}
    envFrom: {{- toYaml . | nindent 6 }}
    {{- end }}
    ports:
      - {name: http, containerPort: 8080}
    startupProbe:
      httpGet: {path: /healthz, port: http}
      periodSeconds: 2
      timeoutSeconds: 2
      failureThreshold: 90
    livenessProbe:
      httpGet: {path: /healthz, port: http}
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: http}
      periodSeconds: 5
      timeoutSeconds: 5
    {{- /* Webhooks keep coming until the Service has let go of the pod. */}}
    {{- if and (eq .component "producer") (semverCompare ">=1.30-0" .root.Capabilities.KubeVersion.Version) }}
    lifecycle:
      preStop: {sleep: {seconds: 5}}
    {{- end }}
    {{- include "qfleet.container" .values | nindent 4 }}
    volumeMounts:
      {{- range $name, $_ := $mounts }}
      - {name: {{ $name }}, mountPath: /etc/qfleet/{{ $name }}, readOnly: true}
      {{- end }}
      {{- range $name, $disk := $disks }}
      - {name: {{ $name }}, mountPath: {{ first $disk }}}
      {{- end }}
      {{- with .values.extraVolumeMounts }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
volumes:
  {{- range $name, $secret := $mounts }}
  - {name: {{ $name }}, secret: {secretName: {{ $secret | quote }}}}
  {{- end }}
  {{- range $name, $disk := $disks }}
  - {{ merge (dict "name" $name) (last $disk) | toJson }}
  {{- end }}
  {{- with .values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
