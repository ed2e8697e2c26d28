package e2e

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"qfleet/internal/operator/scaffold"
	"qfleet/internal/testing/testenv"
)

// writeKubeconfig takes the fields of the context's cluster and user.
func writeKubeconfig(t *testing.T, context, cluster, user string) string {
	path := filepath.Join(t.TempDir(), "kube config")
	text := fmt.Sprintf(`
current-context: %[1]q
contexts: [{name: %[1]q, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {%s}}]
users: [{name: u, user: {%s}}]`, context, cluster, user)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestInitFromAKubeconfigReconcilesAtOnceAndVerifiesTLS(t *testing.T) {
	t.Parallel()
	k := testenv.SharedCluster(t, 0)
	// initOnce returns the result of the first run on a new repository.
	initOnce := func(cluster string) result {
		kubeconfig := writeKubeconfig(t, "arn:aws:eks:eu-west-1:123456789012:cluster/shop", fmt.Sprintf("server: %q, %s", k.URL, cluster), "token: "+testenv.BotToken)
		dir := filepath.Join(t.TempDir(), "my site")
		r := qfleet(t, "init", dir, "--from-kubeconfig="+kubeconfig, "-o", "json").exits(t, 0)
		assert.NotContains(t, r.String(), testenv.BotToken)
		assert.True(t, decoded[scaffold.Result](t, r).HasToken)
		return qfleet(t, "up", "--once", "--bundle", dir, "--config", filepath.Join(dir, "config.toml"))
	}

	server, err := url.Parse(k.URL)
	require.NoError(t, err)
	otherCA, _, err := cert.GenerateSelfSignedCertKey(server.Hostname(), nil, nil)
	require.NoError(t, err)
	trusted := fmt.Sprintf("certificate-authority: %q", k.CAFile)
	assert.Contains(t, initOnce("certificate-authority-data: "+asJSON(t, otherCA)).exits(t, 1).String(), "unknown authority")
	assert.Contains(t, initOnce(trusted+", tls-server-name: elsewhere").exits(t, 1).String(), "not elsewhere")

	initOnce(trusted).exits(t, 0)
	c := &cluster{Kube: k, t: t}
	assert.Equal(t, "Hello from shop", c.object("hello-qfleet", "configmaps", "hello").String("data", "message"))
}

func TestInitWritesAValidRepositoryAndOnlyOnce(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	qfleet(t, "init", dir).exits(t, 0)
	assert.JSONEq(t, "[]", qfleet(t, "validate", "--bundle", dir, "-o", "json").exits(t, 0).stdout)
	assert.Contains(t, qfleet(t, "init", dir).exits(t, 2).stderr, "is not empty")
	assert.Contains(t, qfleet(t, "init", dir, "--from-kubeconfig", "file").exits(t, 2).stderr, "--from-kubeconfig=FILE")
	assert.Contains(t, qfleet(t, "init", dir, "--context", "stage").exits(t, 2).stderr, "needs --from-kubeconfig")
}
