package testenv

import (
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Wire forwards TCP connections to a server.
type Wire struct {
	Address string
	meddle  func(data []byte) (pass bool)
	open    sync.Map
}

// NewWire shows meddle what passes either way. It may edit or delay that, or refuse it to cut the connection.
func NewWire(t testing.TB, to string, meddle func(data []byte) (pass bool)) *Wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return wireFrom(t, listener, to, meddle)
}

// FixedWire gives a server a loopback port that is the same in every run. While another
// test has the port it waits, so tests must take their ports in one order.
func FixedWire(t testing.TB, port int, to string) *Wire {
	t.Helper()
	var listener net.Listener
	Eventually(t, fmt.Sprint("port ", port, " to be free"), func() bool {
		var err error
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil
	})
	return wireFrom(t, listener, to, func([]byte) bool { return true })
}

func wireFrom(t testing.TB, listener net.Listener, to string, meddle func([]byte) bool) *Wire {
	w := &Wire{Address: listener.Addr().String(), meddle: meddle}
	t.Cleanup(func() { listener.Close(); w.Cut() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", to)
			if err != nil {
				near.Close()
				continue
			}
			go w.carry(near, far)
			go w.carry(far, near)
		}
	}()
	return w
}

func (w *Wire) carry(from, to net.Conn) {
	w.open.Store(from, true)
	defer w.open.Delete(from)
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !w.meddle(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// Cut closes the connections that are open.
func (w *Wire) Cut() {
	for conn := range w.open.Range {
		conn.(net.Conn).Close()
	}
}
