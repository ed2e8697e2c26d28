package e2e

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"qfleet/internal/testing/gitserver"
)

func contentOf(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestChartsOnePodConvergesFromGitAndKeepsItsQueue(t *testing.T) {
	w := newWorld(t)
	repo := gitserver.Init(t, t.TempDir())
	repo.Git("switch", "--create", "live")
	publish := func(value string) {
		w.Resources("east", w.ns, "ConfigMap", configMap("app", value))
		require.NoError(t, os.RemoveAll(repo.Dir+"/site"))
		require.NoError(t, os.CopyFS(repo.Dir+"/site", os.DirFS(w.Checkout)))
		repo.Commit(value)
	}
	publish("first")
	https, ssh := repo.ServeHTTPS("for-git"), repo.ServeSSH()
	secrets := map[string]map[string]string{
		"qfleet-config": {"config.toml": contentOf(t, w.Config)},
		"qfleet-tokens": {"token": "for-operators", "webhook-token": "for-ci"},
		"token":         {"token": "for-git\n"},
		"ca":            {"ca.crt": contentOf(t, https.CAFile)},
		"key":           {"ssh-privatekey": contentOf(t, ssh.Key), "known_hosts": contentOf(t, ssh.KnownHosts)},
	}
	claims := t.TempDir()
	install := func(git string) *chartPod {
		c := renderChart(t, "fleet", fmt.Sprintf(`
small: {enabled: true}
producer: {pollInterval: 0, resyncInterval: 0}
git: {branch: live, directory: site, %s}`, git))
		workloads := c.workloads(t)
		require.Len(t, workloads, 1)
		assert.Subset(t, workloads["qfleet"].Spec.Template.Labels, chartObject[corev1.Service](t, c, "Service/qfleet").Spec.Selector)
		node := newChartNode(t, c, secrets)
		node.claims = claims
		return node.run(binary, "qfleet")[0]
	}
	code := func(pod *chartPod, method, path, token string) int {
		code, _ := pod.call(method, "http", path, token)
		return code
	}

	pod := install(fmt.Sprintf("url: %q, secret: token, caSecret: ca", https.URL))
	w.east.awaitValue(w.ns, "app", "first")
	publish("second")
	require.Equal(t, http.StatusUnauthorized, code(pod, http.MethodPost, "/v1/bundles", ""))
	require.Equal(t, http.StatusAccepted, code(pod, http.MethodPost, "/v1/bundles", "for-ci"))
	w.east.awaitValue(w.ns, "app", "second")
	_, metrics := pod.call(http.MethodGet, "http", "/metrics", "")
	assert.Contains(t, metrics, "qfleet_producer_leading 1")
	assert.Contains(t, metrics, "qfleet_workers 1")
	operate := func(args ...string) string {
		return qfleet(t, append([]string{"QFLEET_TOKEN=for-operators", "QFLEET_SERVER=http://" + pod.ports["http"]}, args...)...).exits(t, 0).stdout
	}
	operate("pause", "--integration", "openshift-namespaces", "--reason", "kept on the volume")
	pod.stop()

	publish("third")
	pod = install(fmt.Sprintf("url: %q, secret: key", ssh.URL))
	w.east.awaitValue(w.ns, "app", "third")
	assert.Contains(t, operate("status"), "kept on the volume")
	pod.stop()
}

func TestChartGivesGitsCredentialsOnlyToProducers(t *testing.T) {
	t.Parallel()
	w := renderChart(t, "fleet", `git: {url: "https://git.example.com/site.git", secret: git-token, caSecret: git-ca}`).workloads(t)
	assert.Contains(t, w["qfleet-producer"].args(), "--bundle=git+https://git.example.com/site.git")
	assert.Contains(t, asJSON(t, w["qfleet-producer"]), "git-token")
	assert.NotContains(t, asJSON(t, w["qfleet-worker"]), "git-")
}
