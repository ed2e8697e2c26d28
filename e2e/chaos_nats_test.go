//go:build chaos

package e2e

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
	"qfleet/messages"
)

// natsNode is one server of a NATS cluster. qfleet reaches it through its wire.
type natsNode struct {
	*process
	wire                              *testenv.Wire
	delay                             atomic.Int64
	program, dir, client, route, http string
}

type natsCluster []*natsNode

func startNATSCluster(t testing.TB) (nodes natsCluster) {
	program, _ := buildNATS(t)
	var routes []string
	for range 3 {
		n := &natsNode{program: program, dir: t.TempDir(), client: quietAddress(t), route: quietAddress(t), http: quietAddress(t)}
		n.wire = testenv.NewWire(t, n.client, func([]byte) bool {
			time.Sleep(time.Duration(n.delay.Load()))
			return true
		})
		nodes, routes = append(nodes, n), append(routes, `"nats://`+n.route+`"`)
	}
	for i, n := range nodes {
		config := fmt.Sprintf("server_name: n%d\nlisten: %q\nhttp: %q\njetstream {store_dir: %q, sync_interval: always}\ncluster {name: chaos, listen: %q, routes: [%s], no_advertise: true}\n",
			i, n.client, n.http, n.store(), n.route, strings.Join(routes, ", "))
		require.NoError(t, os.WriteFile(filepath.Join(n.dir, "nats.conf"), []byte(config), 0o600))
		n.process = &process{t: t}
		n.start()
		t.Cleanup(func() { n.Kill() })
	}
	nodes.awaitHealth()
	return nodes
}

var portsTaken atomic.Int32

// quietAddress is free, and below the ports that the system hands out, so it stays free while its server is dead.
func quietAddress(t testing.TB) string {
	for {
		address := fmt.Sprint("127.0.0.1:", 20000+(os.Getpid()*100+int(portsTaken.Add(1)))%10000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(t, listener.Close())
			return address
		}
	}
}

func (n *natsNode) store() string { return filepath.Join(n.dir, "store") }

func (n *natsNode) start() {
	n.cmd = exec.Command(n.program, "--config", filepath.Join(n.dir, "nats.conf"))
	n.cmd.Stderr = n.process
	var err error
	n.Process, err = localcluster.StartCommand(n.cmd)
	require.NoError(n.t, err)
}

// awaitHealth waits as a rollout of the chart does, until every node has caught up.
func (c natsCluster) awaitHealth() {
	for _, n := range c {
		testenv.Eventually(n.t, "a healthy NATS node", func() bool {
			require.NoError(n.t, n.Err(), n.output())
			response, err := http.Get("http://" + n.http + "/healthz")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
}

func (c natsCluster) urls(address func(*natsNode) string) string {
	var urls []string
	for _, n := range c {
		urls = append(urls, "nats://"+address(n))
	}
	return strings.Join(urls, ",")
}

// connect is for the test itself, and bypasses the wires.
func (c natsCluster) connect(t testing.TB) *messages.Queue {
	q, err := messages.Connect(t.Context(), messages.Config{URL: c.urls(func(n *natsNode) string { return n.client }), Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(q.Close)
	return q
}
