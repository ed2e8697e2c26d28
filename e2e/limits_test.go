//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// The kernel ends a process that takes more than these to refuse its input.
const (
	capSeconds = 10 // of CPU time
	capMiB     = 768
)

// capped runs qfleet under the caps. They are set before it starts, so no
// allocation can get ahead of them.
func capped(t *testing.T, args ...string) result {
	cmd := command(t.Context(), append([]string{"GOMAXPROCS=2"}, args...))
	shell, err := exec.LookPath("sh")
	require.NoError(t, err)
	script := fmt.Sprintf(`ulimit -t %d && ulimit -d %d && exec "$@"`, capSeconds, capMiB<<10)
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	err = cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	t.Logf("CPU time: %s", cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return result{code: cmd.ProcessState.ExitCode(), stderr: stderr.String()}
}

// offlineSite has a cluster that nothing is to reach.
func offlineSite(t testing.TB) *world {
	w := &world{Site: testsite.New(t), t: t}
	w.Cluster("east", "https://127.0.0.1:1")
	return w
}

// hollow makes a file that has a size and takes no space.
func (w *world) hollow(path string, size int64) string {
	w.Write(path)
	path = filepath.Join(w.Checkout, path)
	require.NoError(w.t, os.Truncate(path, size))
	return path
}

// An input writes itself into a site, and returns the command that reads it.
type input func(w *world) []string

func (w *world) rendering() []string { return []string{"render", "--bundle", w.Checkout} }

func asDatafile(name, text string) input {
	return func(w *world) []string {
		w.Write("data/"+name, text)
		return w.rendering()
	}
}

func asResource(text string) input {
	return func(w *world) []string {
		w.Resources("east", "web", "ConfigMap", text)
		return w.rendering()
	}
}

func asTemplate(text string) input {
	return func(w *world) []string {
		w.template("web", text)
		return w.rendering()
	}
}

func asQuery(text string) input {
	return func(w *world) []string {
		for _, name := range []string{"a", "b", "c"} {
			w.Namespace("east", name)
		}
		w.Write("resources/q.graphql", text)
		return []string{"query", "--bundle", w.Checkout, "@" + filepath.Join(w.Checkout, "resources/q.graphql")}
	}
}

func nested(open, middle, end string, depth int) string {
	return strings.Repeat(open, depth) + middle + strings.Repeat(end, depth)
}

// numbered joins n copies of a format, each given its number.
func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestInputPastALimitIsRefusedWithinTheCaps(t *testing.T) {
	t.Parallel()
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	explosion := "{ clusters_v1 " + nested("{ namespaces { cluster ", "{ name serverUrl path }", "} }", 25) + " }"

	for name, c := range map[string]struct {
		input input
		code  int
		want  string // a regular expression
	}{
		"bundle.json": {func(w *world) []string {
			return []string{"render", "--bundle", w.hollow("bundle.json", 1<<30+1)}
		}, 2, `bundle.json: the bundle is too large: the limit is 1024 MiB`},
		"checkout": {func(w *world) []string {
			for i := range 17 {
				w.hollow(fmt.Sprint("resources/", i), 64<<20)
			}
			return w.rendering()
		}, 2, `app-interface: the bundle is too large: the limit is 1024 MiB`},
		"file": {func(w *world) []string {
			w.hollow("resources/dump.sql", 64<<20+1)
			return w.rendering()
		}, 0, `resources/dump.sql:1: .*skipped: the file is too large: the limit is 64 MiB`},
		"nested bundle.json": {func(w *world) []string {
			w.Publish([]byte(`{"schemas": ` + strings.Repeat("[", 1_000_000)))
			return []string{"render", "--bundle", w.Bundle}
		}, 2, `bundle.json:1:\d+: the JSON is nested more than 1000 deep`},

		"YAML document":       {asDatafile("x.yml", "a: ["+strings.Repeat("1,", 8<<20)+"]"), 1, `data/x.yml:1:1: the YAML document is larger than 16 MiB`},
		"nested YAML":         {asDatafile("x.yml", "a: "+nested("[", "", "]", 1002)), 1, `data/x.yml:1:\d+: the data is nested too deeply`},
		"far too nested YAML": {asDatafile("x.yml", strings.Repeat("- ", 1_000_000)), 1, `data/x.yml:1:\d+: exceeded max depth`},
		"nested JSON":         {asDatafile("x.json", strings.Repeat("[", 1_000_000)), 1, `data/x.json:1:\d+: the data is nested too deeply`},
		"datafile's aliases":  {asDatafile("x.yml", laughs), 1, `data/x.yml:\d+:\d+: aliases expand to too much data: the limit is 64 MiB`},
		"resource's aliases":  {asResource(laughs), 1, `resources/east/web/0.yml.*aliases expand to too much data`},

		"template's tokens":    {asTemplate(strings.Repeat("{{1}}", 400_000)), 1, `web.j2:6: the template has more than 1000000 tokens`},
		"template's nesting":   {asTemplate("{{ " + nested("(", "1", ")", 100_000) + " }}"), 1, `web.j2:6: .*nested`},
		"template's recursion": {asTemplate("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}"), 1, `web.j2:6: recursion is too deep`},
		"template's steps":     {asTemplate(nested("{% for i in range(1000) %}", "", "{% endfor %}", 4)), 1, `web.j2:6: the template takes more than 10000000 steps`},
		"template's output":    {asTemplate("{% for i in range(100000) %}{{ 'x' * 1000 }}{% endfor %}"), 1, `web.j2:6: text is longer than 16 MiB`},
		"template's list":      {asTemplate("{{ [0] * 1000001 }}"), 1, `web.j2:6: a list or dict has more than 1000000 items`},
		"template's range":     {asTemplate("{{ range(100001) | list }}"), 1, `web.j2:6: .*100000`},
		"template's values":    {asTemplate("{% for i in range(100) %}{% set x = 'x' * 10000000 %}{% endfor %}"), 1, `web.j2:6: the template makes more than 512 MiB of values`},
		"template's integer":   {asTemplate("{{ 9 ** (9 ** 9) }}"), 1, `web.j2:6: .*65536 bits`},

		"query's length": {asQuery(strings.Repeat(" ", 102_400) + "{ clusters_v1 { name } }"), 2, `the query is longer than 102400 bytes`},
		"query's fields": {asQuery("{ clusters_v1 { " + strings.Repeat("name ", 20_000) + "} }"), 2, `query:1:\d+: the query has more than 2000 fields and fragments`},
		"query's depth":  {asQuery("{ clusters_v1 " + nested("{ namespaces { cluster ", "{ name }", "} }", 32) + " }"), 2, `query:1:1: the query is more than 64 fields deep`},
		"query's answer": {asQuery(explosion), 1, `query:1:\d+: the answer is too large \(64 MiB\)`},
		"answer to a template": {func(w *world) []string {
			asQuery(explosion)(w)
			return asTemplate("{{ query('/q.graphql') }}")(w)
		}, 1, `web.j2:6: .*the answer is too large \(64 MiB\)`},
		"query's filter": {func(w *world) []string {
			w.Cluster("east", "https://127.0.0.1:1", "namespaces: ["+numbered("{$ref: /namespaces/east/n%d.yml}, ", 3)+"]")
			for i := range 3 {
				w.Namespace("east", fmt.Sprint("n", i))
			}
			return asQuery("{ clusters_v1(filter: " + nested("{namespaces: {filter: {cluster: {filter: ", `{name: "east"}`, "}}}}", 25) + ") { name } }")(w)
		}, 1, `query:1:3: the filters follow more than 5000000 references`},
	} {
		t.Run(name, func(t *testing.T) {
			r := capped(t, c.input(offlineSite(t))...).exits(t, c.code)
			assert.Regexp(t, c.want, r.stderr)
			assert.Less(t, len(r.stderr), 1000, "the refusal is short")
		})
	}
	t.Run("requests", refusesRequestsPastALimit)
}

func refusesRequestsPastALimit(t *testing.T) {
	w := offlineSite(t)
	w.Commit()
	_, nats := testsite.Queue(t)
	p := start(t, append([]string{"GOMAXPROCS=2", "QFLEET_TOKEN=operator", "producer", "--nats", nats}, w.serving()...)...)
	for resource, most := range map[int]uint64{unix.RLIMIT_CPU: capSeconds, unix.RLIMIT_DATA: capMiB << 20} {
		require.NoError(t, unix.Prlimit(p.cmd.Process.Pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil))
	}
	send := func(method, path, header, value, body string) string {
		request, err := http.NewRequestWithContext(t.Context(), method, p.url+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header.Set(header, value)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body) // The producer may hang up on the rest of the request.
		return fmt.Sprint(response.StatusCode, " ", string(answer))
	}
	operate := func(method, path, body string) string {
		return send(method, path, "Authorization", "Bearer operator", body)
	}
	assert.Regexp(t, `^431 `, send("GET", "/v1/status", "Cookie", strings.Repeat("x", 80<<10), ""))
	assert.Regexp(t, `^413 .*larger than 16384 bytes`, operate("POST", "/v1/pause", `{"cluster": "`+strings.Repeat("x", 16<<10)+`"}`))
	assert.Regexp(t, `^413 .*larger than 26214400 bytes`, send("POST", "/v1/bundles", "X-Hub-Signature-256", "sha256=0", strings.Repeat("x", 25<<20+1)))

	// How soon the operators' far larger share runs out depends on the machine, so that is tested on a fake clock.
	var refused atomic.Bool
	testenv.Eventually(t, "a 429 from /metrics", func() bool {
		var callers sync.WaitGroup
		for range 200 {
			callers.Go(func() {
				if response, err := http.Head(p.url + "/metrics"); assert.NoError(t, err) {
					response.Body.Close()
					refused.CompareAndSwap(false, response.StatusCode == http.StatusTooManyRequests)
				}
			})
		}
		callers.Wait()
		return refused.Load()
	})
	assert.Regexp(t, `^200 `, operate("GET", "/v1/status", ""))

	for range 300 {
		require.Regexp(t, `^202 `, operate("POST", "/v1/bundles", ""))
	}
	commit := w.Commit()
	require.Regexp(t, `^202 `, operate("POST", "/v1/bundles", ""))
	p.await("bundle accepted", "commit", commit)
	p.stop()
}
