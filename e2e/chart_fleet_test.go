package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// buildNATS builds the server of go.mod, and returns it with the name of its image.
func buildNATS(t testing.TB) (program, image string) {
	program = filepath.Join(t.TempDir(), "nats-server")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "github.com/nats-io/nats-server/v2")
	build.Dir = localcluster.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = exec.CommandContext(t.Context(), program, "--version").Output()
	require.NoError(t, err)
	return program, "nats:" + strings.TrimPrefix(strings.TrimSpace(string(output)), "nats-server: v")
}

func TestChartsProcessesConvergeACluster(t *testing.T) {
	w := newWorld(t)
	w.addCluster("private", w.east.Kube, "internal: true")
	publish := func(value string) {
		w.Resources("east", w.ns, "ConfigMap", configMap("app", value))
		w.Resources("private", w.ns+"-private", "ConfigMap", configMap("app", value))
		w.Commit()
	}
	converged := func(value string) bool {
		return w.east.value(w.ns, "app") == value && w.east.value(w.ns+"-private", "app") == value
	}
	publish("first")
	config, err := os.ReadFile(w.Config)
	require.NoError(t, err)
	secrets := map[string]map[string]string{
		"qfleet-config": {"config.toml": string(config)},
		"qfleet-tokens": {"token": "for-operators", "webhook-token": "for-ci"},
		// Neither would survive as a bare word of NATS' configuration, nor the first in a URL.
		"qfleet-nats": {"password": `12e4 $p@ss/"w,o#r\d%`, "route-password": "12e45f"},
	}
	bundle := fmt.Sprintf("bundle: %q\n", w.Bundle)

	node := newChartNode(t, renderChart(t, "fleet", bundle+`
producer: {pollInterval: 0, resyncInterval: 0}
worker: {scope: external, pools: {private: {scope: internal, replicas: 1}}}`), secrets)
	natsServer, image := buildNATS(t)
	require.Equal(t, image, node.pods["qfleet-nats"][0].container.Image)
	nats := node.run(natsServer, "qfleet-nats")
	require.Len(t, nats, 3)
	_, settings := nats[0].call(http.MethodGet, "monitor", "/varz", "")
	assert.Regexp(t, `"sync_always": ?true`, settings)
	natsURL := "nats://" + nats[0].ports["client"]
	assert.Contains(t, qfleet(t, "worker", "--nats", natsURL).exits(t, 2).stderr, "Authorization Violation")

	// A shadow release, to which that NATS is an external one.
	shadow := newChartNode(t, renderChart(t, "shadow", bundle+`
dryRun: true
producer: {replicas: 1}
worker: {replicas: 1}
nats: {external: {url: "`+natsURL+`"}}`), secrets)
	shadowPods := append(shadow.run(binary, "qfleet-worker"), shadow.run(binary, "qfleet-producer")...)
	shadowPods[0].await("reconciled", "target", "east/"+w.ns)
	for _, pod := range shadowPods {
		pod.stop()
	}
	require.Empty(t, w.east.proxy.Writes())

	pods := node.run(binary, "qfleet-producer", "qfleet-worker", "qfleet-worker-private")
	testenv.Eventually(t, "the first bundle", func() bool { return converged("first") })
	_, streams := nats[0].call(http.MethodGet, "monitor", "/jsz?streams=true&config=true", "")
	assert.Regexp(t, `"num_replicas": ?3`, streams)
	assert.NotRegexp(t, `"num_replicas": ?1`, streams)
	for _, pod := range pods {
		_, metrics := pod.call(http.MethodGet, "http", "/metrics", "")
		assert.Contains(t, metrics, "qfleet_build_info", pod.name)
	}

	// The Service may pick either producer.
	producers := node.pods["qfleet-producer"]
	require.Len(t, producers, 2)
	hook := func(producer *chartPod, token string) int {
		code, _ := producer.call(http.MethodPost, "http", "/v1/bundles", token)
		return code
	}
	for _, producer := range producers {
		publish(producer.name)
		require.Equal(t, http.StatusUnauthorized, hook(producer, ""))
		require.Equal(t, http.StatusAccepted, hook(producer, "for-ci"))
		testenv.Eventually(t, "a webhook to "+producer.name, func() bool { return converged(producer.name) })
	}
	private := node.pods["qfleet-worker-private"][0]
	private.await("reconciled", "target", "private/"+w.ns+"-private")
	assert.Empty(t, private.records("reconciled", "target", "east/"+w.ns))

	// A NATS node is drained: the one that the most streams follow.
	leads := func(pod *chartPod) int { return strings.Count(streams, fmt.Sprintf(`"leader": %q`, pod.name)) }
	slices.MaxFunc(nats, func(a, b *chartPod) int { return leads(a) - leads(b) }).stop()
	publish("with two nodes")
	testenv.Eventually(t, "a change with two NATS nodes", func() bool {
		hook(producers[0], "for-ci") // One that comes during the election may be lost, and polling is off.
		return converged("with two nodes")
	})

	for _, pod := range pods {
		require.True(t, pod.awaitProbes(), pod.name)
		pod.stop()
	}
}
