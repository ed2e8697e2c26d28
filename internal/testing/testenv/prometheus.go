package testenv

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/clients/remote"
	"qfleet/internal/testing/localcluster"
)

// Prometheus starts one that scrapes nothing, and returns its URL.
func Prometheus(t testing.TB) string {
	t.Helper()
	Program(t, "prometheus")
	address, err := localcluster.FreeAddress()
	require.NoError(t, err)
	dir := t.TempDir()
	server, err := localcluster.StartProgram(dir, "prometheus", "--config.file="+os.DevNull, "--storage.tsdb.path="+dir+"/data", "--web.listen-address="+address)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	Eventually(t, "prometheus to be ready", func() bool {
		require.NoError(t, server.Err())
		_, err := remote.Get(t.Context(), "http://"+address+"/-/ready", 1<<10, nil)
		return err == nil
	})
	return "http://" + address
}
