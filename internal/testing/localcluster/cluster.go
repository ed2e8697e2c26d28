// Package localcluster runs a real Kubernetes API server and its etcd on
// loopback, for the tests and the demo.
//
// No controllers run: a deleted namespace stays Terminating, nothing is garbage
// collected, and no Pod is ever created.
package localcluster

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// The bearer tokens that every cluster accepts.
const (
	AdminToken   = "admin-token"   // user "admin", in system:masters
	BotToken     = "bot-token"     // user "bot", in system:masters
	LimitedToken = "limited-token" // user "limited", with no rights until RBAC grants some
)

const (
	// A start takes a few seconds on an idle machine, and minutes on a loaded one.
	startTimeout  = 5 * time.Minute
	startAttempts = 5
)

// Cluster is a running API server.
type Cluster struct {
	URL        string // https://127.0.0.1:PORT
	CAFile     string // the server's certificate, which is its own authority
	Kubeconfig string // path of a kubeconfig for the user "admin"
	AuditLog   string // path of the log of the users' requests, one JSON event a line

	certificate     tls.Certificate
	client          *http.Client
	etcd, apiServer *Process
}

// Start runs a cluster that keeps its files in dir, and waits until it is
// ready. The context bounds only the start: the caller must call Stop.
func Start(ctx context.Context, dir string) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		CAFile:     filepath.Join(dir, certFile),
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		AuditLog:   filepath.Join(dir, "audit.log"),
	}
	if c.certificate, err = writeServerFiles(dir); err != nil {
		return nil, fmt.Errorf("preparing a local cluster: %w", err)
	}
	c.client = &http.Client{Transport: trustingOnly(c.certificate)}

	for attempt := 1; ; attempt++ {
		err := c.launch(ctx, dir)
		if err == nil {
			return c, nil
		}
		c.Stop()
		// Another process may take a port between our finding it free and its use.
		if attempt == startAttempts || !strings.Contains(err.Error(), "address already in use") {
			return nil, fmt.Errorf("starting a local cluster: %w", err)
		}
	}
}

// Stop ends the cluster's processes and leaves its files. It may be called twice.
func (c *Cluster) Stop() {
	for _, p := range []*Process{c.apiServer, c.etcd} {
		if p != nil {
			p.Kill()
		}
	}
	c.client.CloseIdleConnections()
}

// Client returns an HTTP client that trusts the cluster. It adds no credentials.
func (c *Cluster) Client() *http.Client { return c.client }

// Certificate returns the server's key pair, so that a proxy can stand in for it.
func (c *Cluster) Certificate() tls.Certificate { return c.certificate }

func (c *Cluster) launch(ctx context.Context, dir string) error {
	ports, err := FreePorts(3)
	if err != nil {
		return err
	}
	c.URL = "https://127.0.0.1:" + ports[0]
	clientURL, peerURL := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	if err := writeKubeconfig(c); err != nil {
		return err
	}

	data := filepath.Join(dir, "etcd")
	if err := os.RemoveAll(data); err != nil {
		return err
	}
	c.etcd, err = StartProgram(dir, "etcd",
		"--data-dir="+data,
		"--unsafe-no-fsync",
		"--listen-client-urls="+clientURL,
		"--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL,
		"--initial-advertise-peer-urls="+peerURL,
		"--initial-cluster=default="+peerURL,
	)
	if err != nil {
		return err
	}
	c.apiServer, err = StartProgram(dir, "kube-apiserver",
		"--etcd-servers="+clientURL,
		// Should another cluster's etcd win the port, its data stays untouched.
		"--etcd-prefix=/"+rand.Text(),
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--secure-port="+ports[0],
		"--tls-cert-file="+c.CAFile,
		"--tls-private-key-file="+filepath.Join(dir, keyFile),
		"--token-auth-file="+filepath.Join(dir, tokensFile),
		"--authorization-mode=RBAC",
		"--service-cluster-ip-range=10.0.0.0/16",
		"--service-account-issuer=https://localhost",
		"--service-account-key-file="+filepath.Join(dir, keyFile),
		"--service-account-signing-key-file="+filepath.Join(dir, keyFile),
		"--disable-admission-plugins=ServiceAccount",
		"--audit-policy-file="+filepath.Join(dir, auditPolicyFile),
		"--audit-log-path="+c.AuditLog,
		"--audit-log-mode=blocking",
		"--audit-log-maxsize=4096",
	)
	if err != nil {
		return err
	}
	return c.waitUntilReady(ctx)
}

func (c *Cluster) waitUntilReady(ctx context.Context) error {
	for {
		// The namespace "default" is made in the background, and may come after /readyz.
		if c.answers(ctx, "/readyz") && c.answers(ctx, "/api/v1/namespaces/default") {
			return errors.Join(c.etcd.Err(), c.apiServer.Err())
		}
		select {
		case <-c.etcd.Done():
			return c.etcd.Err()
		case <-c.apiServer.Done():
			return c.apiServer.Err()
		case <-ctx.Done():
			return fmt.Errorf("waiting for the API server: %w; its log ends:\n%s", ctx.Err(), c.apiServer.LogTail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (c *Cluster) answers(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, nil)
	if err != nil {
		return false
	}
	req.Header.Set("Authorization", "Bearer "+probeToken)
	resp, err := c.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// FreePorts returns n different loopback ports that were free a moment ago.
func FreePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer l.Close() // Held to the end, so that no port comes twice.
		ports[i] = fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// FreeAddress is FreePorts for one port, with its host.
func FreeAddress() (string, error) {
	ports, err := FreePorts(1)
	if err != nil {
		return "", err
	}
	return "127.0.0.1:" + ports[0], nil
}
