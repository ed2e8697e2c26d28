{{/* A producer's own flags, as a YAML list. Takes all values. */}}
{{- define "qfleet.producerArgs" -}}
{{- $values := .producer }}
{{- $args := list (print "--poll-interval=" $values.pollInterval) (print "--resync-interval=" $values.resyncInterval) }}
{{- $args = append $args (print "--deletion-budget=" (int $values.deletionBudget.objects)) }}
{{- $args = append $args (print "--critical-deletion-budget=" (int $values.deletionBudget.critical)) }}
{{- with include "qfleet.bundle" . }}{{ $args = append $args (print "--bundle=" .) }}{{ end }}
{{- with .integrations }}{{ $args = append $args (print "--integrations=" (join "," .)) }}{{ end }}
{{- range .options }}{{ $args = append $args (print "--option=" .) }}{{ end }}
{{- toYaml $args }}
{{- end }}

{{/* The source; empty for that of config.toml. Takes all values. */}}
{{- define "qfleet.bundle" -}}
{{- if not (.git).url }}
  {{- if or (.git).branch (.git).directory }}{{ fail "git.branch and git.directory need git.url" }}{{ end }}
  {{- .bundle | default "" }}
{{- else if .bundle }}
  {{- fail "set bundle or git.url, not both" }}
{{- else }}
  {{- print "git+" .git.url }}
  {{- if or .git.branch .git.directory }}#{{ .git.branch }}{{ end }}
  {{- with .git.directory }}:{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* A worker's own flags, as a YAML list. Takes a pool's values. */}}
{{- define "qfleet.workerArgs" -}}
{{- $args := list (print "--slots=" (int .slots)) (printf "--drain-timeout=%ds" (int .drainSeconds)) }}
{{- if ne (.scope | default "all") "all" }}{{ $args = append $args (print "--" .scope) }}{{ end }}
{{- if eq (.fieldValidation | default "warn") "strict" }}{{ $args = append $args "--field-validation=strict" }}{{ end }}
{{- with .clusters }}{{ $args = append $args (print "--clusters=" (join "," .)) }}{{ end }}
{{- toYaml $args }}
{{- end }}
