package e2e

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/gitserver"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testsite"
)

func TestASaasFileDeploysFromSeveralGitHostsEachWithItsOwnToken(t *testing.T) {
	w := newWorld(t)
	w.Settings("vault: false")
	w.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop")
	w.Namespace("east", w.ns, "app: {$ref: /app.yml}")
	var templates []string
	deploy := func(name, location string) {
		templates = append(templates, fmt.Sprintf("- {name: %s, url: %q, path: /deploy, provider: directory, targets: [{ref: main, namespace: {$ref: %s}}]}",
			name, location, testsite.NamespaceFile("east", w.ns)))
	}
	// host serves a ConfigMap of its name, and refuses any token but its own.
	host := func(name, token, table string) *gitserver.Repo {
		repo := gitserver.New(t)
		repo.Write("deploy/map.yml", configMap(name, "first"))
		repo.Commit("first")
		served := repo.ServeHTTPS(token)
		w.env = []string{"SSL_CERT_FILE=" + served.CAFile}
		address, err := url.Parse(served.URL)
		require.NoError(t, err)
		if table != "" {
			w.Configure("[git.%q]\n%s", address.Host, table)
		}
		deploy(name, served.URL)
		return repo
	}
	private := host("private", "token-one", "token = 'token-one'")
	host("indirect", "token-two", "secret = 'team/reader'\n[team.reader]\ntoken = 'token-two'")
	host("public", "", "")

	for _, name := range []string{"gitlab-a", "gitlab-b"} {
		gitlab := standin.NewGitLab(t, name+"-token")
		gitlab.Push("acme/shop", "main", map[string]string{"deploy/map.yml": configMap(name, "first")})
		w.Write("data/"+name+".yml", "$schema: /dependencies/gitlab-instance-1.yml", "url: "+gitlab.URL, "token: {path: tokens/"+name+", field: token}")
		w.Configure("[tokens.%s]\ntoken = '%[1]s-token'", name)
		deploy(name, gitlab.URL+"/acme/shop")
	}
	w.Write("data/saas.yml", append([]string{
		"$schema: /app-sre/saas-file-2.yml", "name: shop", "app: {$ref: /app.yml}", "managedResourceTypes: [ConfigMap]", "imagePatterns: []",
		"authentication: {code: {path: tokens/gitlab-a, field: token}}", "resourceTemplates:",
	}, templates...)...)

	w.once(0)
	for _, name := range []string{"private", "indirect", "public", "gitlab-a", "gitlab-b"} {
		assert.Equal(t, "first", w.east.value(w.ns, name), name)
	}
	private.Write("deploy/map.yml", configMap("private", "second"))
	private.Commit("second")
	w.once(0)
	assert.Equal(t, "second", w.east.value(w.ns, "private"))
}
