package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Get reads the object or list at an API path, such as /api/v1/namespaces/web.
// It returns nil if there is none. Numbers come as json.Number.
func (k *Kube) Get(t testing.TB, apiPath string) map[string]any {
	t.Helper()
	r := k.send(t, http.MethodGet, apiPath, "", nil)
	if r.code == http.StatusNotFound {
		return nil
	}
	return r.object(t)
}

// Create posts a manifest, in YAML or JSON, to the API path of a collection.
func (k *Kube) Create(t testing.TB, apiPath, manifest string) map[string]any {
	t.Helper()
	body := []byte(manifest)
	if !json.Valid(body) {
		var err error
		body, err = yaml.YAMLToJSON(body)
		require.NoError(t, err)
	}
	return k.send(t, http.MethodPost, apiPath, "application/json", body).object(t)
}

// Patch applies a JSON merge patch to the object at an API path.
func (k *Kube) Patch(t testing.TB, apiPath, mergePatch string) map[string]any {
	t.Helper()
	return k.send(t, http.MethodPatch, apiPath, "application/merge-patch+json", []byte(mergePatch)).object(t)
}

// Put replaces the object or subresource at an API path.
func (k *Kube) Put(t testing.TB, apiPath, manifestJSON string) {
	t.Helper()
	k.send(t, http.MethodPut, apiPath, "application/json", []byte(manifestJSON)).object(t)
}

// Delete deletes the object at an API path, which must exist.
func (k *Kube) Delete(t testing.TB, apiPath string) {
	t.Helper()
	k.send(t, http.MethodDelete, apiPath, "", nil).object(t)
}

const crdManifest = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[2]s, plural: %[3]s}
  scope: %[4]s
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// InstallCRD defines a kind, in version v1 and with any fields, and waits until
// discovery lists it. Tests that share a cluster may each install the same kind.
func (k *Kube) InstallCRD(t testing.TB, group, kind, plural string, namespaced bool) {
	t.Helper()
	scope := "Cluster"
	if namespaced {
		scope = "Namespaced"
	}
	body, err := yaml.YAMLToJSON(fmt.Appendf(nil, crdManifest, group, kind, plural, scope))
	require.NoError(t, err)
	r := k.send(t, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "application/json", body)
	if r.code != http.StatusConflict {
		r.object(t)
	}
	Eventually(t, kind+" in discovery", func() bool { return k.discovers(t, group, plural) })
}

// discovers asks both the plain and the aggregated discovery, because the
// server updates them separately and a client may use either.
func (k *Kube) discovers(t testing.TB, group, plural string) bool {
	t.Helper()
	if !bytes.Contains(k.send(t, http.MethodGet, "/apis", "", nil).body, []byte(`"`+group+`/v1"`)) ||
		!bytes.Contains(k.send(t, http.MethodGet, "/apis/"+group+"/v1", "", nil).body, []byte(`"name":"`+plural+`"`)) {
		return false
	}
	var aggregated struct {
		Items []struct {
			Metadata struct{ Name string }
			Versions []struct{ Resources []struct{ Resource string } }
		}
	}
	r := k.send(t, http.MethodGet, "/apis", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", nil)
	require.NoError(t, json.Unmarshal(r.body, &aggregated))
	for _, item := range aggregated.Items {
		for _, version := range item.Versions {
			for _, resource := range version.Resources {
				if item.Metadata.Name == group && resource.Resource == plural {
					return true
				}
			}
		}
	}
	return false
}

type reply struct {
	request string
	code    int
	body    []byte
}

// send makes a request as admin. The media type is that of the body or, where
// there is none, the one to accept.
func (k *Kube) send(t testing.TB, method, apiPath, mediaType string, body []byte) reply {
	t.Helper()
	// Not t.Context: that is cancelled before cleanups, which may use the cluster.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, k.URL+"/"+strings.TrimPrefix(apiPath, "/"), bytes.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+AdminToken)
	if body != nil {
		req.Header.Set("Content-Type", mediaType)
	} else if mediaType != "" {
		req.Header.Set("Accept", mediaType)
	}
	resp, err := k.cluster.Client().Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return reply{request: method + " " + apiPath, code: resp.StatusCode, body: content}
}

// object decodes the reply, and fails the test unless the request succeeded.
func (r reply) object(t testing.TB) map[string]any {
	t.Helper()
	if r.code >= http.StatusMultipleChoices {
		t.Fatalf("%s: status %d: %s", r.request, r.code, r.body)
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.UseNumber()
	var obj map[string]any
	require.NoError(t, decoder.Decode(&obj), r.request)
	return obj
}
