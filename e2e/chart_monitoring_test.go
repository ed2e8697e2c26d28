package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

type alertRules struct {
	Groups []struct {
		Rules []struct {
			Alert, Expr string
			Labels      map[string]string
		}
	}
}

var alertsFile = filepath.Join(chartDir, "files", "alerts.yaml")

func TestChartAlertsEachHaveASectionInTheManual(t *testing.T) {
	text, err := os.ReadFile(alertsFile)
	require.NoError(t, err)
	var rules alertRules
	require.NoError(t, yaml.Unmarshal(text, &rules))
	manual, err := os.ReadFile(filepath.Join(localcluster.Root(), "docs", "operations.md"))
	require.NoError(t, err)
	var alerts []string
	for _, rule := range rules.Groups[0].Rules {
		alerts = append(alerts, "### "+rule.Alert)
	}
	sections := regexp.MustCompile(`(?m)^### Qfleet\w+$`).FindAllString(string(manual), -1)
	assert.ElementsMatch(t, alerts, sections)
}

// promServer is a real Prometheus.
type promServer struct {
	t   *testing.T
	url string
}

// startPrometheus loads the plain rule file, and scrapes each address as a pod of the namespace "fleet".
func startPrometheus(t *testing.T, addresses ...string) promServer {
	testenv.Program(t, "prometheus")
	dir := t.TempDir()
	config := fmt.Sprintf(`
global: {scrape_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: qfleet, static_configs: [{targets: %s, labels: {namespace: fleet}}]}]`, alertsFile, asJSON(t, addresses))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	address, err := localcluster.FreeAddress()
	require.NoError(t, err)
	server, err := localcluster.StartProgram(dir, "prometheus",
		"--config.file="+filepath.Join(dir, "config.yaml"), "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	testenv.Eventually(t, "Prometheus", func() bool {
		require.NoError(t, server.Err(), server.LogTail())
		response, err := http.Get("http://" + address + "/-/ready")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
	return promServer{t, "http://" + address}
}

type promSample struct {
	Metric map[string]string
	Value  [2]any
}

func (p promServer) query(expr string) []promSample {
	p.t.Helper()
	response, err := http.PostForm(p.url+"/api/v1/query", url.Values{"query": {expr}})
	require.NoError(p.t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []promSample }
	}
	require.NoError(p.t, json.NewDecoder(response.Body).Decode(&answer))
	require.Empty(p.t, answer.Error, expr)
	return answer.Data.Result
}

var (
	promSelector = regexp.MustCompile(`\b((?:qfleet|process|go)_\w+)(\{[^}]*\})?`)
	promLabels   = regexp.MustCompile(`(?:by|on) \(([^)]*)\)|(\w+)(?:=~|!=|=)"`)
)

// assertNamesExist checks that each selector finds series, and that these have each label that is named.
func (p promServer) assertNamesExist(expr string) {
	p.t.Helper()
	selectors := promSelector.FindAllString(expr, -1)
	assert.NotEmpty(p.t, selectors, expr)
	labels := map[string]bool{}
	for _, selector := range selectors {
		samples := p.query(selector)
		assert.NotEmpty(p.t, samples, "%s in %s", selector, expr)
		for _, sample := range samples {
			for label := range sample.Metric {
				labels[label] = true
			}
		}
	}
	for _, match := range promLabels.FindAllStringSubmatch(expr, -1) {
		for label := range strings.SplitSeq(match[1]+match[2], ", ") {
			assert.True(p.t, labels[label], "the label %s in %s", label, expr)
		}
	}
}

// dashboardQueries returns the panels' and the variables' queries, with Grafana's variables filled in.
func dashboardQueries(t *testing.T, text string) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	text = strings.NewReplacer("$namespace", "fleet", "$cluster", ".*", "$integration", ".*", "$__rate_interval", "1m").Replace(text)
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).ReplaceAllString(variable.Query, "count by ($2) ($1)"))
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func TestChartAlertsDashboardAndScalingFitTheMetrics(t *testing.T) {
	w := newWorld(t)
	c := renderChart(t, "fleet", `
monitoring: {prometheusRule: {enabled: true, alertLabels: {team: sre}}, dashboard: {enabled: true}}
worker:
  autoscaling: {enabled: true, prometheus: "http://prometheus.example.com"}
  pools: {private: {scope: internal}, listed: {clusters: [east, a.b]}}`)
	rules := chartObject[struct{ Spec alertRules }](t, c, "PrometheusRule/qfleet").Spec.Groups[0].Rules

	private := w.addCluster("private", w.east.Kube, "internal: true")
	w.Resources("east", w.ns, "ConfigMap", configMap("app", "first"))
	w.Resources("private", w.ns+"-private", "ConfigMap", configMap("app", "first"))
	up := w.up("--max-attempts", "1")
	// Twice, as two producers would be: the figures must not double.
	address := strings.TrimPrefix(up.url, "http://")
	prom := startPrometheus(t, address, strings.Replace(address, "127.0.0.1", "localhost", 1))
	// firing leaves out the time for which a condition must hold.
	firing := func() (alerts []string) {
		for _, rule := range rules {
			for range prom.query(rule.Expr) {
				alerts = append(alerts, rule.Alert)
			}
		}
		slices.Sort(alerts)
		return alerts
	}
	w.east.awaitValue(w.ns, "app", "first")
	private.awaitValue(w.ns+"-private", "app", "first")
	testenv.Eventually(t, "a healthy fleet without alerts", func() bool { return len(prom.query("qfleet_build_info")) == 2 && len(firing()) == 0 })

	w.east.refuse(http.StatusForbidden, request(http.MethodPost, "/namespaces/"+w.ns+"-refused/configmaps"))
	private.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	w.Resources("east", w.ns, "ConfigMap", configMap("app", "second"))
	w.Resources("east", w.ns+"-refused", "ConfigMap", configMap("app", "second"))
	w.Resources("private", w.ns+"-private", "ConfigMap", configMap("app", "second"))
	w.push(up)
	w.east.awaitValue(w.ns, "app", "second")
	w.Publish([]byte("not a bundle"))
	up.hook()
	want := []string{"QfleetBundleRefused", "QfleetClusterQuarantined", "QfleetDeadLetters"}
	testenv.Eventually(t, fmt.Sprint(want), func() bool { return slices.Equal(want, firing()) })
	// A rate needs two samples.
	testenv.Eventually(t, "more scrapes", func() bool {
		return len(prom.query("count_over_time(qfleet_commit_to_applied_seconds_count[1m]) > 1")) > 0
	})

	for _, rule := range rules {
		prom.assertNamesExist(rule.Expr)
		assert.Contains(t, rule.Expr, `{namespace="fleet"`)
		assert.Equal(t, "sre", rule.Labels["team"])
		assert.NotEmpty(t, rule.Labels["severity"])
	}
	for _, query := range dashboardQueries(t, c["ConfigMap/qfleet-dashboard"].String("data", "qfleet.json")) {
		prom.assertNamesExist(query)
		assert.NotEmpty(t, prom.query(query), query)
		if strings.HasPrefix(query, "sum(") && strings.Contains(query, "qfleet_dead_letters") {
			assert.Equal(t, "1", prom.query(query)[0].Value[1], query)
		}
	}
	for pool, clusters := range map[string][]string{"qfleet-worker": {"east", "private"}, "qfleet-worker-private": {"private"}, "qfleet-worker-listed": {"east"}} {
		query := c.scalingQuery(t, pool)
		prom.assertNamesExist(query)
		assert.Len(t, prom.query(query), 1, "KEDA takes one number")
		var counted []string
		for _, sample := range prom.query("count by (cluster) (" + promSelector.FindString(query) + ")") {
			counted = append(counted, sample.Metric["cluster"])
		}
		assert.ElementsMatch(t, clusters, counted, query)
	}
}
