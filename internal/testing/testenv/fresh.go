package testenv

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/manifest"
)

// CollectionOf is the API path of a kind's objects. The namespace is empty for all of them, or for a cluster-scoped kind.
func CollectionOf(apiVersion, kind, namespace string) string {
	path := "/apis/" + apiVersion
	if apiVersion == "v1" {
		path = "/api/v1"
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + strings.Replace(strings.ToLower(kind)+"s", "policys", "policies", 1)
}

// PathOf is the API path of an object in a namespace.
func PathOf(o manifest.Live, namespace string) string {
	return CollectionOf(o.APIVersion(), o.Kind(), namespace) + "/" + o.Name()
}

// Edit changes an object under a field manager's name, as kubectl edit does. It reports
// whether the server has accepted the change.
func (k *Kube) Edit(t testing.TB, apiPath, manager string, edit func(manifest.Live)) bool {
	t.Helper()
	object := k.Get(t, apiPath)
	require.NotNil(t, object, apiPath)
	edit(object)
	body, err := json.Marshal(object)
	require.NoError(t, err)
	r := k.send(t, http.MethodPut, apiPath+"?fieldManager="+manager, "application/json", body)
	if r.code == http.StatusUnprocessableEntity {
		return false
	}
	r.object(t)
	return true
}

// PatchAs applies a patch of a media type, given in YAML or JSON, under a field manager's name.
func (k *Kube) PatchAs(t testing.TB, apiPath, manager, mediaType, patch string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	k.send(t, http.MethodPatch, apiPath+"?fieldManager="+manager, mediaType, body).object(t)
}

// Fresh returns the Essence of what the server would make of a manifest that was created afresh.
func (k *Kube) Fresh(t testing.TB, body manifest.Live, namespace string) string {
	t.Helper()
	twin := copyOf(t, body)
	twin["metadata"].(map[string]any)["name"] = body.Name() + "-fresh"
	for _, port := range twin.Items("spec", "ports") {
		delete(port, "nodePort") // The live object has it.
	}
	text, err := json.Marshal(twin)
	require.NoError(t, err)
	r := k.send(t, http.MethodPost, CollectionOf(body.APIVersion(), body.Kind(), namespace)+"?dryRun=All", "application/json", text)
	return Essence(t, r.object(t))
}

// Essence is an object in YAML, without its identity, its stamps, its status and what the server allocates.
func Essence(t testing.TB, live manifest.Live) string {
	t.Helper()
	object := copyOf(t, live)
	annotations := map[string]any{}
	if all, ok := object.Get("metadata", "annotations").(map[string]any); ok {
		maps.Copy(annotations, all)
	}
	for _, key := range manifest.ApplyKeys {
		delete(annotations, key)
	}
	object["metadata"] = map[string]any{"labels": object.Get("metadata", "labels"), "annotations": annotations, "finalizers": object.Get("metadata", "finalizers")}
	delete(object, "status")
	if spec, ok := object["spec"].(map[string]any); ok && object.Kind() == "Service" {
		spec["clusterIP"] = spec["clusterIP"] == "None"
		delete(spec, "clusterIPs")
		delete(spec, "healthCheckNodePort")
		for _, port := range object.Items("spec", "ports") {
			port["nodePort"] = port["nodePort"] != nil
		}
	}
	text, err := yaml.Marshal(object)
	require.NoError(t, err)
	return string(text)
}

func copyOf(t testing.TB, object manifest.Live) (clone manifest.Live) {
	text, err := json.Marshal(object)
	require.NoError(t, err)
	require.NoError(t, manifest.Decode(text, &clone))
	return clone
}
