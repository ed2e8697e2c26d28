package apply_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube/apply"
	"qfleet/internal/testing/testenv"
)

// definition is a CRD whose spec has the properties.
func definition(properties string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.NS.example.com},
  spec: {group: NS.example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` + properties + `}}}}}}]}}`
}

func thing(spec string) string { return of("NS.example.com/v1", "Thing", "spec: {"+spec+"}") }

const sized, coloured = "size: {type: string}", "size: {type: string}, colour: {type: string}"

func TestAFieldLandsWithTheCRDThatGainsIt(t *testing.T) {
	t.Parallel()
	// The server is slower to take up a large schema.
	var padding strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&padding, ", field%d: {type: string, maxLength: 99}", i)
	}
	for name, c := range map[string]struct{ schema, before, after string }{
		"a new field":           {coloured, "size: s", "size: s, colour: red"},
		"one that was dropped":  {coloured, "size: s, colour: red", "size: s, colour: red"},
		"one of another type":   {"size: {type: integer}", "size: s", "size: 1"},
		"one in a list's items": {sized + ", parts: {type: array, items: {type: object, properties: {a: {type: string}}}}", "size: s", "parts: [{a: b}]"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.declare(thing(c.before), definition(sized+padding.String())).done()
			o := r.declare(thing(c.after), definition(c.schema+padding.String())).pass()
			require.NoError(t, o.err)
			assert.Empty(t, o.notes)
			r.requireFresh(thing(c.after))
			assert.Empty(t, r.done().writes())
		})
	}
}

func TestAServerThatStillPrunesIsWrittenToAgain(t *testing.T) {
	r := newRig(t)
	r.declare(thing("size: s"), definition(coloured)).done()
	var lagged atomic.Bool
	r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodPatch || lagged.Swap(true) {
			return false
		}
		request.Method, request.Body, request.ContentLength = http.MethodGet, http.NoBody, 0
		r.proxy.Forward(w, request) // The answer lacks the field.
		return true
	})
	assert.Empty(t, r.declare(thing("size: s, colour: red"), definition(coloured)).pass().notes)
	r.requireFresh(r.texts[0])
}

func TestACustomKindsListsGoByTheirSchema(t *testing.T) {
	r := newRig(t)
	const item = "items: {type: object, required: [name], properties: {name: {type: string}, weight: {type: integer, default: 1}, note: {type: string}}}"
	crd := definition("keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], " + item + "}, whole: {type: array, " + item + "}")
	r.declare(thing("keyed: [{name: a}], whole: [{name: a}]"), crd).done()
	r.edit(r.path(r.texts[0]), byController(set("/spec/whole/0/note", "theirs")))
	r.edit(r.path(r.texts[0]), byHand(set("/spec/keyed/-", "{name: b}")))
	assert.Empty(t, r.done().writes())
	r.edit(r.path(r.texts[0]), byHand(set("/spec/whole/-", "{name: b}")))
	r.done()
	r.requireFresh(thing("keyed: [{name: a}, {name: b}], whole: [{name: a}]"))
}

func TestWhatTheServerDropsOrWarnsOfIsNoted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		manifests []string
		note      string
		// unknown is what a strict refusal names. Empty means that there is none.
		unknown string
	}{
		"misspelt fields": {
			[]string{container("resource: {limits: {memory: 1Gi}}, securityContext: {readOnlyRootFileSystem: true}")},
			`0.yml: Deployment/web: the server drops 2 unknown fields: "spec.template.spec.containers[0].resource", "spec.template.spec.containers[0].securityContext.readOnlyRootFileSystem"`,
			"readOnlyRootFileSystem",
		},
		"a custom resource's": {[]string{thing("sise: s"), definition(sized)}, `0.yml: Thing/web: the server drops 1 unknown field: "spec.sise"`, "spec.sise"},
		"a Secret's": {
			[]string{of("v1", "Secret", "stringDate: {a: hunter2}, 'password hunter2': x")},
			`0.yml: Secret/web: the server drops ["(hidden key)"], stringDate, as unknown or at a webhook's wish`, "unknown field",
		},
		"another warning": {[]string{env("{name: A}", "{name: A}")}, `0.yml: Deployment/web: the server warns: spec.template.spec.containers[0].env[1]: hides previous definition of "A"`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			assert.Contains(t, r.declare(c.manifests...).done().notes, c.note)
			later := r.done()
			assert.Contains(t, later.notes, c.note, "though nothing is written")
			assert.Equal(t, 1, strings.Count(later.notes, "0.yml"))

			r.configure = func(set *apply.Set) { set.Strict = true }
			for range 2 { // As an update, and as a create.
				err := r.pass().err
				if c.unknown == "" {
					require.NoError(t, err)
					return
				}
				require.ErrorContains(t, err, c.unknown)
				assert.Contains(t, err.Error(), "0.yml")
				assert.NotContains(t, err.Error(), "hunter2")
				assert.NotContains(t, err.Error(), "qontract")
				if r.live(c.manifests[0]) != nil {
					r.Delete(t, r.path(c.manifests[0]))
				}
			}
			assert.Nil(t, r.live(c.manifests[0]))
		})
	}
}

func TestANoteGoesWithItsCause(t *testing.T) {
	r := newRig(t)
	assert.NotEmpty(t, r.declare(container("resource: {}, env: [{name: A}, {name: A}]"), configMap("typo: 1")).done().notes)
	assert.Empty(t, r.declare(container("")).done().notes)
	assert.Empty(t, r.findings)
}

func TestABrokenAPIServiceIsNeverAKindThatIsNotServed(t *testing.T) {
	t.Parallel()
	r := rigOn(t, testenv.Cluster(t))
	r.Create(t, "/apis/apiregistration.k8s.io/v1/apiservices", `{metadata: {name: v1.route.openshift.io},
  spec: {group: route.openshift.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: missing}}}`)
	testenv.Eventually(t, "the group in discovery", func() bool { return strings.Contains(fmt.Sprint(r.Get(t, "/apis")), "route.openshift.io") })
	r.types = []apply.Type{{Kind: "Route"}}
	o := r.declare(configMap("")).pass()
	require.ErrorContains(t, o.err, "cannot say whether it serves Route, as its API route.openshift.io is not available")
	assert.False(t, fault.Is(o.err, fault.Permanent))
	assert.Equal(t, []string{"create ConfigMap/web"}, o.did)
}
