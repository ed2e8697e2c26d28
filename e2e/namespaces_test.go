package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func TestNamespaces(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"doomed", "external", "twice"} {
		w.east.createNamespace(w.ns + name)
	}
	w.Namespace("east", w.ns+"new")
	w.Namespace("east", w.ns+"doomed", "delete: true")
	w.Namespace("east", w.ns+"never", "delete: true")
	w.Namespace("east", w.ns+"external", "delete: true", "managedByExternal: true")
	w.Namespace("east", w.ns+"theirs", "managedByExternal: true")
	w.Namespace("east", w.ns+"twice", "delete: true")
	w.Write("data/twin.yml", w.Read("data"+testsite.NamespaceFile("east", w.ns+"twice")))
	w.addCluster("west", w.east.Kube, "disable: {integrations: [openshift-namespaces]}")
	w.Namespace("west", w.ns+"off")

	w.Commit() // In a checkout the twins would be invalid, and reach no step.
	summary := w.once(1, "--bundle", w.Bundle)
	assert.ElementsMatch(t, []string{"create Namespace/" + w.ns + "new", "delete Namespace/" + w.ns + "doomed"}, actions(summary))
	require.Len(t, summary.Failed, 1)
	assert.Contains(t, summary.Failed[0].Text, "multiple definitions")
	assert.Contains(t, summary.Failed[0].Text, "/twin.yml")
	assert.Nil(t, w.east.namespace(w.ns+"new").Get("metadata", "annotations"))
	assert.True(t, w.east.namespace(w.ns+"doomed").Terminating())
	assert.False(t, w.east.namespace(w.ns+"twice").Terminating())

	w.Remove("data/twin.yml")
	w.Namespace("east", w.ns+"twice")
	w.settled()

	w.Namespace("east", w.ns+"doomed")
	assert.Contains(t, w.once(0).Waiting[0].Text, "being deleted")
}

func TestTokens(t *testing.T) {
	w := newWorld(t)
	var mu sync.Mutex
	tokens := map[string]bool{}
	w.east.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		tokens[r.Header.Get("Authorization")] = true
		return false
	})
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1), configMap("b", 1))
	file := "data" + testsite.NamespaceFile("east", w.ns)
	w.Edit(file, "name:", "clusterAdmin: true\nname:")
	w.once(0)
	w.Edit(file, "- {provider: resource, path: /east/"+w.ns+"/1.yml}\n", "")
	assert.Equal(t, []string{"delete ConfigMap/b"}, actions(w.once(0)))
	assert.Equal(t, map[string]bool{"Bearer " + testenv.AdminToken: true}, tokens)

	w.Edit("data/clusters/east.yml", "clusterAdminAutomationToken:", "unused:")
	assert.Contains(t, failures(w.once(1)), "/clusters/east.yml: cluster east has no clusterAdminAutomationToken")

	w.Cluster("east", w.east.proxy.URL, "clusterAdminAutomationToken: {path: nope, field: token}", "clusterAdminAutomationTokens:",
		"- {name: a, namespace: a, secret: {path: nope, field: token}}",
		"- {name: b, namespace: a, active: true, delete: true, secret: {path: nope, field: token}}",
		"- {name: c, namespace: a, active: true}",
		"- {name: d, namespace: a, active: true, secret: {path: clusters/east/admin, field: token}}")
	w.settled()

	other := testenv.Proxy(t, w.east.Kube)
	w.Cluster("east", other.URL)
	assert.Contains(t, failures(w.once(1)), "is not the cluster's serverUrl")
	assert.Empty(t, other.Requests(), "a token must only go to its own server")
}

// The proxy stands in for OpenShift's project API, which is a view of namespaces.
func TestProjects(t *testing.T) {
	w := newWorld(t)
	k := testenv.SharedCluster(t, 2)
	k.InstallCRD(t, "project.openshift.io", "Project", "projects", false)
	shift := w.addCluster("shift", k)
	const api = "/apis/project.openshift.io/v1/"
	shift.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == api+"projectrequests" {
			var request manifest.Live
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
			assert.Equal(t, "ProjectRequest", request.Kind())
			body := `{"metadata": {"name": "` + request.Name() + `"}}`
			r.URL.Path, r.Body, r.ContentLength = "/api/v1/namespaces", io.NopCloser(strings.NewReader(body)), int64(len(body))
		}
		r.URL.Path = strings.Replace(r.URL.Path, api+"projects", "/api/v1/namespaces", 1)
		shift.proxy.Forward(rw, r)
		return true
	})
	writes := func() (list []string) {
		for _, r := range shift.proxy.Writes() {
			list = append(list, r.Method+" "+r.Path)
		}
		return list
	}
	reserved := "openshift-" + w.ns
	for _, lines := range [][]string{nil, nil, {"delete: true"}} {
		w.Namespace("shift", w.ns, lines...)
		w.Namespace("shift", reserved, lines...)
		w.once(0)
	}
	assert.ElementsMatch(t, []string{
		"POST " + api + "projectrequests", "DELETE " + api + "projects/" + w.ns,
		"POST /api/v1/namespaces", "DELETE /api/v1/namespaces/" + reserved,
	}, writes())
}
