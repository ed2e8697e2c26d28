package testenv

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

var motoAddress = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// Moto starts an empty moto_server, which emulates AWS, and returns its URL.
// The test must give its clients dummy keys and AWS_EC2_METADATA_DISABLED=true.
func Moto(t testing.TB) string {
	t.Helper()
	Program(t, "moto_server")
	server, err := localcluster.StartProgram(t.TempDir(), "moto_server", "--host=127.0.0.1", "--port=0")
	require.NoError(t, err)
	t.Cleanup(server.Kill)

	// It picks its own port, and names it once it listens.
	var match []string
	Eventually(t, "moto_server to listen", func() bool {
		require.NoError(t, server.Err())
		match = motoAddress.FindStringSubmatch(server.LogTail() + "\n")
		return match != nil
	})
	return match[1]
}
