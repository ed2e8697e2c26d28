package vault

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/config"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/testing/testenv"
)

const marker = "MARKER-do-not-show"

// gateway is a proxy that counts requests, and can answer in Vault's place.
type gateway struct {
	*httptest.Server
	mu     sync.Mutex
	paths  []string
	match  string
	answer http.HandlerFunc
}

func newGateway(t *testing.T, v *testenv.VaultServer) *gateway {
	target, err := url.Parse(v.URL)
	require.NoError(t, err)
	g, forward := &gateway{}, httputil.NewSingleHostReverseProxy(target)
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.paths = append(g.paths, r.URL.Path)
		handle := forward.ServeHTTP
		if g.answer != nil && strings.Contains(r.URL.Path, g.match) {
			handle = g.answer
		}
		g.mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) intercept(match string, answer http.HandlerFunc) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.match, g.answer = match, answer
}

func (g *gateway) count(part string) int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Count(strings.Join(g.paths, "\n"), part)
}

func (g *gateway) table(lines string) string {
	return fmt.Sprintf("[vault]\nserver = %q\n%s", g.URL, lines)
}

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func open(t *testing.T, toml string) *Client {
	file, err := config.Load(tempFile(t, toml))
	require.NoError(t, err)
	return New(Config{Vault: file.Vault, File: file.Path})
}

func read(t *testing.T, s *Client, path string, version int) string {
	t.Helper()
	text, err := s.Read(t.Context(), path, version)
	require.NoError(t, err)
	fields, err := py.ParseJSON(text)
	require.NoError(t, err)
	return py.Repr(fields)
}

func failure(t *testing.T, s *Client, path string, version int) error {
	t.Helper()
	fields, err := s.Read(t.Context(), path, version)
	require.Error(t, err)
	assert.Nil(t, fields)
	assert.ErrorContains(t, err, path)
	assert.NotRegexp(t, "\n|"+marker, err.Error())
	return err
}

// reread is a read of kv1/a that no cache answers.
func reread(t *testing.T, s *Client) error {
	s.Forget("kv1/a")
	_, err := s.Read(t.Context(), "kv1/a", 0)
	return err
}

const readOnly = `path "kv1/a" { capabilities = ["read"] }
path "kv2/data/a" { capabilities = ["read"] }`

func TestVault(t *testing.T) {
	v := testenv.Vault(t)
	v.Mount(t, "kv1", 1)
	v.Mount(t, "kv2", 2)
	v.Put(t, "kv1/a", map[string]any{"n": 1})
	v.Put(t, "kv2/a", map[string]any{"n": 1})
	v.Put(t, "kv2/a", map[string]any{"n": 2})
	for name, test := range map[string]func(*testing.T, *testenv.VaultServer, *gateway){
		"reads": testReads, "paths": testPaths, "cache": testCache, "writes": testWrites, "mounts": testMounts,
		"bad answers": testBadAnswers, "forbidden": testForbidden, "renewal": testRenewal,
		"environment": testEnvironment, "Kubernetes": testKubernetesLogin,
	} {
		t.Run(name, func(t *testing.T) { test(t, v, newGateway(t, v)) })
	}
}

func testReads(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, v.Config(g.URL))
	assert.Zero(t, g.count("/"), "the login waits for the first use")
	assert.Equal(t, "{'n': 1}", read(t, s, "kv1/a", 7))
	assert.Equal(t, "{'n': 1}", read(t, s, "kv2/a", 1))
	assert.Equal(t, "{'n': 2}", read(t, s, "kv2/a", 0))
	assert.ErrorIs(t, failure(t, s, "kv1/none", 0), ErrNotFound)
	assert.ErrorIs(t, failure(t, s, "unmounted/a", 0), ErrNotFound)
	assert.ErrorIs(t, failure(t, s, "kv2/none", 0), ErrNoVersion)
	assert.ErrorIs(t, failure(t, s, "kv2/a", 3), ErrNoVersion)

	v.Put(t, "kv1/types", map[string]any{"a": json.Number("1.0"), "b": json.Number("9007199254740993"), "c": []any{nil, false, "é<"}})
	assert.Equal(t, "{'a': 1.0, 'b': 9007199254740993, 'c': [None, False, 'é<']}", read(t, s, "kv1/types", 0))

	for _, how := range []string{"delete", "destroy"} {
		v.Put(t, "kv2/"+how, map[string]any{"k": marker})
		v.Do(t, "kv2/"+how+"/"+how, map[string]any{"versions": []int{1}})
		assert.ErrorIs(t, failure(t, s, "kv2/"+how, 0), ErrNoVersion)
		assert.ErrorContains(t, failure(t, s, "kv2/"+how, 1), "deleted or destroyed")
	}
	assert.Equal(t, 1, g.count("/login"))
}

func testPaths(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, v.Config(g.URL))
	for _, path := range []string{"", "kv1", "kv1/../kv2/config", "kv1/a\nb", "auth/token/lookup-self", "/sys/mounts"} {
		_, err := s.Read(t.Context(), path, 0)
		assert.True(t, fault.Is(err, fault.Permanent), path)
	}
	assert.Zero(t, g.count("/"))
	assert.Equal(t, "{'n': 1}", read(t, s, "/kv1//a/", 0))
	for _, path := range []string{"kv2/a?version=1", "kv2/a#b", "kv2/%61", "kv2/a b"} {
		assert.ErrorIs(t, failure(t, s, path, 0), ErrNoVersion)
		v.Put(t, path, map[string]any{"at": path})
		assert.Equal(t, "{'at': '"+path+"'}", read(t, s, path, 0))
	}
}

func testCache(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, v.Config(g.URL))
	v.Put(t, "kv2/c", map[string]any{"n": 1})
	v.Put(t, "kv1/c", map[string]any{"n": 1})
	var readers sync.WaitGroup
	for range 20 {
		readers.Go(func() {
			_, err := s.Read(t.Context(), "kv2/a", 1)
			assert.NoError(t, err)
		})
	}
	readers.Wait()
	assert.Equal(t, "{'n': 1}{'n': 1}", read(t, s, "kv2/c", 0)+read(t, s, "kv1/c", 1))
	v.Put(t, "kv2/c", map[string]any{"n": 2})
	v.Put(t, "kv1/c", map[string]any{"n": 2})
	testenv.Eventually(t, "the new values", func() bool { return read(t, s, "kv2/c", 0)+read(t, s, "kv1/c", 1) == "{'n': 2}{'n': 2}" })
	read(t, s, "kv2/a", 1)
	assert.Equal(t, 1, g.count("kv2/data/a"))
	assert.Equal(t, 2, g.count("kv2/data/c"))
	assert.Equal(t, 1, g.count("/login"))
}

func testWrites(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, v.Config(g.URL))
	permitted := permit.Grant(t.Context(), func() error { return nil })
	for _, path := range []string{"kv1/w", "kv2/w"} {
		require.Error(t, s.Write(t.Context(), path, map[string]string{"k": "v"}))
		assert.Nil(t, v.Get(t, path))
		for _, value := range []string{"one", "two"} {
			require.NoError(t, s.Write(permitted, path, map[string]string{"k": value}))
			assert.Equal(t, map[string]any{"k": value}, v.Get(t, path))
			assert.Equal(t, "{'k': '"+value+"'}", read(t, s, path, 0))
		}
	}
	g.intercept("kv2/data/w", says(http.StatusOK, "<html>"))
	assert.ErrorContains(t, s.Write(permitted, "kv2/w", map[string]string{"k": "v"}), "makes no sense")
}

func testMounts(t *testing.T, v *testenv.VaultServer, g *gateway) {
	narrow := open(t, g.table(v.AppRole(t, "narrow", readOnly, nil)))
	assert.Equal(t, "{'n': 1}{'n': 2}", read(t, narrow, "kv1/a", 0)+read(t, narrow, "kv2/a", 0))

	v.Mount(t, "team/kv", 1)
	v.Put(t, "team/kv/a", map[string]any{"n": 3})
	v.Mount(t, "grows", 1)
	v.Put(t, "grows/a", map[string]any{"n": 4})
	s := open(t, v.Config(g.URL))
	assert.Equal(t, "{'n': 3}", read(t, s, "team/kv/a", 0))
	assert.ErrorIs(t, failure(t, s, "grows/none", 0), ErrNotFound)
	v.Do(t, "sys/mounts/grows/tune", map[string]any{"options": map[string]any{"version": "2"}})
	testenv.Eventually(t, "the upgraded mount", func() bool {
		_, err := s.Read(t.Context(), "grows/a", 0)
		require.NotErrorIs(t, err, ErrNotFound)
		return err == nil
	})

	g.intercept("sys/internal", says(http.StatusForbidden, "not through this gateway"))
	assert.Equal(t, "{'n': 1}{'n': 2}", read(t, s, "kv1/a", 0)+read(t, s, "kv2/a", 0))
}

func testBadAnswers(t *testing.T, v *testenv.VaultServer, g *gateway) {
	narrow := g.table(v.AppRole(t, "tested", readOnly, nil))
	for name, answer := range map[string]http.HandlerFunc{
		"403":       says(http.StatusForbidden, `{"errors": ["`+marker+`"]}`),
		"404":       says(http.StatusNotFound, "<html>"+marker),
		"500":       says(http.StatusInternalServerError, `{"errors": ["`+marker+`"]}`),
		"HTML":      says(http.StatusOK, "<html>"+marker),
		"nothing":   says(http.StatusNoContent, ""),
		"{}":        says(http.StatusOK, "{}"),
		"null":      says(http.StatusOK, `{"data": null}`),
		"empty":     says(http.StatusOK, `{"data": {}}`),
		"truncated": says(http.StatusOK, `{"data": {"data": {"k": "`+marker),
		"cut": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "999")
			_, _ = io.WriteString(w, `{"data": {"k": "`+marker+`"}}`)
		},
	} {
		for match, path := range map[string]string{"/login": "kv2/a", "/mounts/": "kv2/a", "v1/kv2/data": "kv2/a", "v1/kv1/a": "kv1/a"} {
			s := open(t, narrow)
			g.intercept(match, answer)
			err := failure(t, s, path, 0)
			assert.False(t, errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoVersion), "%s at %s: %v", name, match, err)
			g.intercept("", nil)
			if match != "/login" {
				assert.Equal(t, "{'n': 1}", read(t, s, path, 1), "after %s at %s", name, match)
			}
		}
	}

	s := open(t, narrow)
	g.intercept("kv2/data", says(http.StatusOK, `{"data": {"data": null, "metadata": {"version": 1}}}`))
	assert.ErrorContains(t, failure(t, s, "kv2/a", 1), "makes no sense")
	g.intercept("kv2/data", func(w http.ResponseWriter, _ *http.Request) {
		g.intercept("", nil)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	assert.Equal(t, "{'n': 2}", read(t, s, "kv2/a", 0), "one failure is retried")
}

func testForbidden(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, g.table(v.AppRole(t, "forbidden", readOnly, map[string]any{"token_no_default_policy": true})))
	for range 10 {
		assert.ErrorContains(t, failure(t, s, "kv1/theirs", 0), "403 Forbidden")
	}
	assert.Equal(t, 1, g.count("/login"))

	v.Do(t, "auth/token/revoke", map[string]any{"token": s.session.token})
	require.NoError(t, reread(t, s))
	assert.Equal(t, 2, g.count("/login"))

	v.Do(t, "auth/approle/role/forbidden", map[string]any{"token_policies": "everything"})
	s.session.tried = time.Now().Add(-forbiddenPause)
	assert.ErrorIs(t, failure(t, s, "kv1/theirs", 0), ErrNotFound, "the role's new policy counts")

	wrong := open(t, g.table("role_id = 'nobody'\nsecret_id = '"+marker+"'"))
	for range 10 {
		assert.ErrorContains(t, failure(t, wrong, "kv1/a", 0), "logging in to Vault: Vault answers 400")
	}
	assert.Less(t, g.count("/login"), 8)
}

func testRenewal(t *testing.T, v *testenv.VaultServer, g *gateway) {
	s := open(t, g.table(v.AppRole(t, "brief", readOnly, map[string]any{"token_ttl": "4s", "token_max_ttl": "7s"})))
	testenv.Eventually(t, "a second login", func() bool {
		require.NoError(t, reread(t, s))
		return g.count("/login") == 2
	})
	assert.NotZero(t, g.count("/renew-self"))
	assert.Zero(t, s.session.revived, "no request was made with a dead token")
}

func testEnvironment(t *testing.T, v *testenv.VaultServer, g *gateway) {
	secure := httptest.NewTLSServer(g.Config.Handler)
	defer secure.Close()
	other := newGateway(t, v)
	t.Setenv("VAULT_ADDR", other.URL)
	t.Setenv("VAULT_AGENT_ADDR", other.URL)
	t.Setenv("VAULT_TOKEN", v.Root.Token())
	t.Setenv("VAULT_SKIP_VERIFY", "true")
	assert.ErrorContains(t, failure(t, open(t, v.Config(secure.URL)), "kv1/a", 0), "certificate")

	t.Setenv("VAULT_CACERT", tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))))
	s := open(t, fmt.Sprintf("[vault]\nserver = %q\n%s", secure.URL, v.AppRole(t, "secure", readOnly, nil)))
	assert.Equal(t, "{'n': 1}", read(t, s, "kv1/a", 0))
	assert.ErrorContains(t, failure(t, s, "kv1/theirs", 0), "403")
	assert.Zero(t, other.count("/"))
}

func testKubernetesLogin(t *testing.T, v *testenv.VaultServer, g *gateway) {
	k := testenv.Cluster(t)
	ca, err := os.ReadFile(k.CAFile)
	require.NoError(t, err)
	v.Do(t, "sys/auth/east", map[string]any{"type": "kubernetes"})
	v.Do(t, "auth/east/config", map[string]any{"kubernetes_host": k.URL, "kubernetes_ca_cert": string(ca), "token_reviewer_jwt": testenv.AdminToken, "disable_local_ca_jwt": true})
	v.Do(t, "auth/east/role/qfleet", map[string]any{"bound_service_account_names": "*", "bound_service_account_namespaces": "qfleet", "token_policies": "everything"})
	k.Create(t, "/api/v1/namespaces", "metadata: {name: qfleet}")
	const accounts = "/api/v1/namespaces/qfleet/serviceaccounts"
	path := tempFile(t, "")
	t.Setenv("KUBE_SA_TOKEN_PATH", path)
	issue := func(name string) {
		k.Create(t, accounts, "metadata: {name: "+name+"}")
		status, _ := k.Create(t, accounts+"/"+name+"/token", "spec: {}")["status"].(map[string]any)
		require.NoError(t, os.WriteFile(path, fmt.Appendln(nil, status["token"]), 0o600))
	}

	issue("first")
	s := open(t, g.table("kube_auth_role = 'qfleet'\nkube_auth_mount = 'east'"))
	require.NoError(t, reread(t, s))

	k.Delete(t, accounts+"/first")
	issue("second")
	v.Do(t, "auth/token/revoke", map[string]any{"token": s.session.token})
	require.NoError(t, reread(t, s))
	self, err := v.Root.Auth().Token().Lookup(s.session.token)
	require.NoError(t, err)
	assert.Contains(t, self.Data["display_name"], "second")
}

func TestIncompleteVaultTable(t *testing.T) {
	for toml, want := range map[string]string{
		"":                       "has no [vault] table",
		"[vault]\nrole_id = 'a'": "needs a server",
		"[vault]\nserver = 'https://vault.invalid'": "needs role_id and secret_id",
	} {
		err := failure(t, open(t, toml), "kv/a", 0)
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.Is(err, fault.Permanent))
	}
	assert.ErrorContains(t, failure(t, New(Config{}), "kv/a", 0), "pass --config")
}
