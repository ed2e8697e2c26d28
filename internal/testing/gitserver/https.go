package gitserver

import (
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// HTTPS is a repository behind git http-backend.
type HTTPS struct {
	URL, CAFile string
	// Listings and Downloads count the requests of each kind.
	Listings, Downloads atomic.Int64
}

// ServeHTTPS serves the repository to those whose password is token, until the test ends.
// As a careless proxy might, it repeats a wrong one in its answer.
func (r *Repo) ServeHTTPS(token string) *HTTPS {
	program, err := exec.LookPath("git")
	require.NoError(r.t, err)
	backend := &cgi.Handler{
		Path: program,
		Args: []string{"http-backend"},
		Root: "/repo.git",
		Env:  append([]string{"GIT_HTTP_EXPORT_ALL=1", "GIT_PROJECT_ROOT=" + filepath.Join(r.Dir, ".git")}, isolated...),
	}
	served := &HTTPS{CAFile: filepath.Join(r.t.TempDir(), "ca.pem")}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != token {
			http.Error(w, "wrong password: "+password, http.StatusUnauthorized)
			return
		}
		if request.Method == http.MethodGet {
			served.Listings.Add(1)
		} else {
			served.Downloads.Add(1)
		}
		backend.ServeHTTP(w, request)
	}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	r.t.Cleanup(server.Close)
	served.URL = server.URL + backend.Root
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	require.NoError(r.t, os.WriteFile(served.CAFile, certificate, 0o600))
	return served
}
