package alertmanager

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sound = `route:
  receiver: team
  routes:
  - matchers: ['severity="page"']
    group_wait: 30s
receivers:
- name: team
  webhook_configs:
  - url: https://hooks.example.com/MARKER
`

func TestAccepts(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "broken.tmpl")
	require.NoError(t, os.WriteFile(broken, []byte("{{"), 0o600))
	for name, text := range map[string]string{
		"plain":             sound,
		"UTF-8 matcher":     strings.Replace(sound, `severity="page"`, `"größe.x"="1"`, 1),
		"classic matcher":   strings.Replace(sound, `severity="page"`, `a=b c`, 1),
		"files stay closed": sound + "    http_config: {tls_config: {ca_file: /absent}}\ntemplates: [" + broken + "]",
	} {
		assert.NoError(t, Check(text), name)
	}
}

func TestRefusesWithoutQuoting(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{sound, "", "no route provided in config"},
		{sound, "MARKER", "line 1: the value has the wrong type"},
		{"receiver: team", "receiver: *MARKER", "not valid YAML"},
		{"receiver: team", "receiver: MARKER: x", "line 2: not valid YAML"},
		{"receiver: team", "receiver: MARKER2", "line 2: undefined receiver"},
		{"receiver: team", "receiver: ''", "root route must specify a default receiver"},
		{"group_wait", "group_weight", "line 5: unknown field group_weight"},
		{"group_wait", "MARKER", "line 5: unknown field"},
		{"30s", "MARKER2", "line 5: a duration is not valid"},
		{`severity="page"`, "MARKER", "bad matcher format"},
		{`severity="page"`, `a=~"(MARKER"`, "error parsing regexp"},
		{"url: https://hooks.example.com/MARKER", "send_resolved: true", "one of url or url_file must be configured"},
		{"route:", "global: {slack_api_url: 'marker://x'}\nroute:", "line 1: a URL is not valid, or is not http or https"},
		{"receivers:", "receivers:\n- name: team", "two receivers have one name"},
		{"route:", "time_intervals: [{name: a, time_intervals: [{weekdays: [MARKER]}]}]\nroute:", "a time interval is not valid"},
		{"  webhook_configs:", "  opsgenie_configs: [{responders: [{name: a, type: MARKER}]}]\n  webhook_configs:", "Alertmanager refuses it"},
		{"  routes:", "  routes:\n  - null", "empty item"},
	} {
		err := Check(strings.Replace(sound, c.old, c.replacement, 1))
		if assert.ErrorContains(t, err, c.want, c.replacement) {
			assert.NotContains(t, strings.ToUpper(err.Error()), "MARKER")
		}
	}
}
