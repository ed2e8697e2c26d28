package testenv

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/localcluster"
	"qfleet/internal/remote"
)

// Prometheus starts one that scrapes nothing, and returns its URL.
func Prometheus(t testing.TB) string {
	t.Helper()
	Program(t, "prometheus")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	require.NoError(t, listener.Close())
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
