package apply_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/merge"
	"qfleet/internal/testing/testenv"
)

// mutate has a webhook patch the namespace's Deployments that do not yet hold the word "injected".
func (r *rig) mutate(operations, patch string) {
	encoded, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(r.t, err)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		assert.NoError(r.t, json.NewDecoder(request.Body).Decode(&review))
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		if !strings.Contains(string(review.Request.Object.Raw), "injected") {
			review.Response.Patch, review.Response.PatchType = encoded, new(admissionv1.PatchTypeJSONPatch)
		}
		assert.NoError(r.t, json.NewEncoder(w).Encode(review))
	}))
	r.t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	r.Create(r.t, "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", fmt.Sprintf(`{metadata: {name: %s},
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: '%s', caBundle: %s},
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}, rules: [{apiGroups: [apps], apiVersions: [v1], operations: [%[4]s], resources: [deployments]}]}]}`,
		r.ns, server.URL, ca, operations))
	testenv.Eventually(r.t, "the webhook to be called", func() bool {
		return strings.Contains(r.Fresh(r.t, merge.ForCreating(r.body(injectable("1"))), r.ns), "injected")
	})
}

func injectable(version string) string {
	return workload("Deployment", "minReadySeconds: "+version, "tolerations: [{key: a, operator: Exists}], securityContext: {}", "env: [{name: A}], args: [a]")
}

func TestWhatAWebhookAddsStaysAndIsNotFoughtOver(t *testing.T) {
	t.Parallel()
	const always, once = "CREATE, UPDATE", "CREATE"
	for name, c := range map[string]struct{ operations, patch, note string }{
		"a sidecar":             {once, set("/spec/template/spec/containers/0", "{name: injected, image: side}"), ""},
		"a variable":            {once, set(mainContainer+"/env/-", "{name: injected}"), ""},
		"a field":               {once, set("/spec/template/spec/priorityClassName", "injected"), ""},
		"within an empty value": {once, set("/spec/template/spec/securityContext/seLinuxOptions", "{user: injected}"), ""},
		"a toleration":          {once, set("/spec/template/spec/tolerations/-", "{key: injected, operator: Exists}"), ""},
		"an argument":           {always, set(mainContainer+"/args/-", "injected"), ""},
		"another image":         {always, replace(mainContainer+"/image", "injected/web:1"), "the server does not keep spec.template.spec.containers[name=main].image as declared"},
	} {
		for _, earlier := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", by kubectl: ", earlier), func(t *testing.T) {
				r := newRig(t)
				r.mutate(c.operations, c.patch)
				if earlier {
					r.kubectlApply(injectable("1"))
					require.Empty(t, r.declare(injectable("1")).done().writes())
				}
				for _, version := range []string{"1", "2"} {
					notes := r.declare(injectable(version)).done().notes
					r.requireFresh(injectable(version))
					assert.Equal(t, c.note, strings.TrimPrefix(notes, "0.yml: Deployment/web: "))
					assert.Equal(t, []string{"GET deployments"}, r.pass().requests)
				}
			})
		}
	}
}
