package testenv

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// The bearer tokens that every cluster accepts.
const (
	AdminToken   = localcluster.AdminToken   // user "admin", whom Kube's helpers act as
	BotToken     = localcluster.BotToken     // user "bot", also a cluster admin
	LimitedToken = localcluster.LimitedToken // user "limited", with no rights until RBAC grants some
)

// Kube is a real API server, without controllers. It is safe for concurrent use.
type Kube struct {
	URL        string
	CAFile     string
	Kubeconfig string // path of a kubeconfig for the user "admin"

	dir     string
	cluster *localcluster.Cluster
	audit   auditLog
}

// Cluster starts a cluster for this test alone. That takes seconds, so prefer
// SharedCluster where names can keep tests apart.
func Cluster(t testing.TB) *Kube {
	t.Helper()
	needClusterPrograms(t)
	k, err := startKube()
	require.NoError(t, err)
	t.Cleanup(k.stop)
	return k
}

var shared struct {
	sync.Mutex
	managed  bool // Main is running, and will stop the clusters
	clusters map[int]func() (*Kube, error)
}

// SharedCluster returns the n-th cluster of the test binary, and starts it on
// first use. The package's TestMain must call Main.
func SharedCluster(t testing.TB, n int) *Kube {
	t.Helper()
	needClusterPrograms(t)
	require.True(t, shared.managed, "SharedCluster needs: func TestMain(m *testing.M) { testenv.Main(m) }")

	shared.Lock()
	start, ok := shared.clusters[n]
	if !ok {
		start = sync.OnceValues(startKube)
		shared.clusters[n] = start
	}
	shared.Unlock()

	k, err := start()
	require.NoError(t, err)
	return k
}

// Main runs the tests, stops the shared clusters and returns the exit code. A
// TestMain may ignore the code and just return: package testing then uses it.
func Main(m *testing.M) int {
	shared.managed = true
	shared.clusters = map[int]func() (*Kube, error){}
	code := m.Run()
	for _, started := range shared.clusters {
		if k, err := started(); err == nil {
			k.stop()
		}
	}
	return code
}

func needClusterPrograms(t testing.TB) {
	t.Helper()
	Program(t, "kube-apiserver")
	Program(t, "etcd")
}

func startKube() (*Kube, error) {
	dir, err := os.MkdirTemp("", "qfleet-cluster-")
	if err != nil {
		return nil, err
	}
	c, err := localcluster.Start(context.Background(), dir)
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}
	return &Kube{
		URL: c.URL, CAFile: c.CAFile, Kubeconfig: c.Kubeconfig,
		dir: dir, cluster: c, audit: auditLog{path: c.AuditLog},
	}, nil
}

func (k *Kube) stop() {
	k.cluster.Stop()
	os.RemoveAll(k.dir)
}
