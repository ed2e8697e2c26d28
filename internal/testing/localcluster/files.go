package localcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const (
	certFile        = "server.crt"
	keyFile         = "server.key"
	tokensFile      = "tokens.csv"
	auditPolicyFile = "audit-policy.yaml"
)

// probeToken has a user of its own, to keep readiness checks out of the audit log.
const probeToken = "probe-token"

// TracedToken is of a cluster admin whose writes are in the audit log with their objects.
const TracedToken = "traced-token"

const tokens = AdminToken + ",admin,1,system:masters\n" +
	BotToken + ",bot,2,system:masters\n" +
	LimitedToken + ",limited,3\n" +
	TracedToken + ",traced,5,system:masters\n" +
	probeToken + ",probe,4,system:masters\n"

// The stage RequestReceived is kept, because it is the only one that is sure to
// be in the log by the time a client has its answer.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, users: [admin, bot, limited]}
- {level: RequestResponse, users: [traced], verbs: [create, update, patch, delete], omitStages: [RequestReceived]}
- {level: None}
`

const kubeconfig = `apiVersion: v1
kind: Config
current-context: local
clusters: [{name: local, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
contexts: [{name: local, context: {cluster: local, user: admin}}]
`

func writeKubeconfig(c *Cluster) error {
	return os.WriteFile(c.Kubeconfig, fmt.Appendf(nil, kubeconfig, c.URL, c.CAFile, AdminToken), 0o600)
}

// writeServerFiles writes all that the API server reads, and returns its key pair.
func writeServerFiles(dir string) (tls.Certificate, error) {
	cert, key, err := selfSigned()
	if err != nil {
		return tls.Certificate{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return tls.Certificate{}, err
	}
	for name, content := range map[string][]byte{
		certFile:        cert,
		keyFile:         key,
		tokensFile:      []byte(tokens),
		auditPolicyFile: []byte(auditPolicy),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.X509KeyPair(cert, key)
}

func selfSigned() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "local cluster"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), nil
}

func trustingOnly(cert tls.Certificate) *http.Transport {
	roots := x509.NewCertPool()
	roots.AddCert(cert.Leaf)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 32}
}
