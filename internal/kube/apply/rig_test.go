package apply_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"qfleet/internal/core/finding"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

var stamp = manifest.Stamp{Integration: "openshift_resources", Version: "1.9.3"}

// rig is one namespace on a real API server, and the step that applies to it.
type rig struct {
	*testenv.Kube
	t      *testing.T
	ns     string
	proxy  *testenv.KubeProxy
	client *kube.Client

	// texts are the manifests. In them, NS stands for the namespace's name.
	texts    []string
	types    []apply.Type
	findings finding.Records
	// configure, if set, changes the set of each pass.
	configure func(*apply.Set)
	// reserve is the deletion budget.
	reserve func(context.Context, []plan.Action) ([]bool, error)
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, testenv.SharedCluster(t, 0))
}

func rigOn(t *testing.T, k *testenv.Kube) *rig {
	r := &rig{t: t, Kube: k, ns: "t" + strings.ToLower(rand.Text()[:8])}
	r.proxy = testenv.Proxy(t, r.Kube)
	r.Create(t, "/api/v1/namespaces", "metadata: {name: "+r.ns+"}")
	pool := kube.NewPool(slog.New(slog.DiscardHandler))
	t.Cleanup(pool.Close)
	var err error
	r.client, err = pool.Client(kube.Endpoint{Cluster: "east", URL: r.proxy.URL, Token: testenv.BotToken, Insecure: true})
	require.NoError(t, err)
	return r
}

func (r *rig) object(text, source string) *manifest.Object {
	body, err := manifest.ParseBody([]byte(strings.ReplaceAll(text, "NS", r.ns)))
	require.NoError(r.t, err, text)
	o, err := manifest.New(body, source)
	require.NoError(r.t, err, text)
	return o
}

func (r *rig) body(text string) manifest.Live {
	body, err := r.object(text, "").Stamped(stamp, time.Now().Add(-time.Hour))
	require.NoError(r.t, err)
	return body
}

// namespaceOf takes an object that is named after the namespace to be cluster-scoped.
func (r *rig) namespaceOf(body manifest.Live) string {
	if strings.Contains(body.Name(), r.ns) {
		return ""
	}
	return r.ns
}

func (r *rig) path(text string) string {
	body := r.body(text)
	return testenv.PathOf(body, r.namespaceOf(body))
}

func (r *rig) live(text string) manifest.Live { return r.Get(r.t, r.path(text)) }

// declare replaces the manifests. Their types stay managed.
func (r *rig) declare(texts ...string) *rig {
	r.texts = texts
	for _, text := range texts {
		body := r.body(text)
		managed := apply.Type{Kind: strings.TrimSuffix(body.Kind()+"."+body.Group(), ".")}
		if r.namespaceOf(body) == "" {
			managed.Names, managed.Named = []string{body.Name()}, true
		}
		r.types = append(r.types, managed)
	}
	return r
}

type outcome struct {
	did   []string
	notes string
	err   error
	// requests are those that were no discovery, as "PATCH services/web", with "?" after a dry run.
	requests []string
}

func (o outcome) writes() []string {
	return slices.DeleteFunc(slices.Clone(o.requests), func(r string) bool { return strings.HasPrefix(r, "GET") || strings.HasSuffix(r, "?") })
}

// pass runs the step once, as a worker does.
func (r *rig) pass() (o outcome) {
	set := &apply.Set{Stamp: stamp, Namespace: r.ns, Findings: finding.Open(r.findings, false)}
	for _, managed := range r.types {
		require.NoError(r.t, set.Manage(managed))
	}
	for i, text := range r.texts {
		require.NoError(r.t, set.Add(r.object(text, fmt.Sprintf("%d.yml", i))))
	}
	if r.configure != nil {
		r.configure(set)
	}
	before := len(r.proxy.Requests())
	noRivals := func(context.Context, string, string, string, string) (string, error) { return "", nil }
	p, err := apply.Plan(r.t.Context(), kube.NewView(r.client), set, noRivals)
	if err != nil {
		p.DropRemovals("the step has an error")
	}
	p.Reserve = r.reserve
	done := func(action plan.Summary) { o.did = append(o.did, action.String()) }
	if o.err = errors.Join(err, p.Perform(permit.Grant(r.t.Context(), func() error { return nil }), done)); o.err == nil {
		set.Findings.DropUnvisited()
	}
	r.findings = set.Findings.Close(func(text string) string { return text })
	o.notes = strings.Join(append(set.Findings.Texts(), p.Notes...), "\n")
	for _, request := range r.proxy.Requests()[before:] {
		if _, rest, found := strings.Cut(request.Path, r.ns); found {
			dry := map[bool]string{true: "?"}[request.Query.Has("dryRun")]
			o.requests = append(o.requests, request.Method+" "+strings.TrimPrefix(rest, "/")+dry)
		}
	}
	return o
}

// done requires a pass that succeeds, and a second that writes nothing and says the same.
func (r *rig) done() outcome {
	r.t.Helper()
	first := r.pass()
	require.NoError(r.t, first.err)
	second := r.pass()
	require.NoError(r.t, second.err)
	require.Empty(r.t, second.writes(), "the second pass")
	return first
}

// requireFresh requires that the live objects are what creating the manifests would give.
func (r *rig) requireFresh(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		body := merge.ForCreating(r.body(text))
		require.Equal(r.t, r.Fresh(r.t, body, r.namespaceOf(body)), testenv.Essence(r.t, r.live(text)))
	}
}

// edit is a patch under a field manager's name: a JSON patch if it is a list, and else a merge patch.
type edit struct{ manager, patch string }

func byHand(patch string) edit { return edit{"kubectl-patch", patch} }

func byController(patch string) edit { return edit{"some-operator", patch} }

func (r *rig) edit(path string, e edit) {
	r.t.Helper()
	mediaType := "application/merge-patch+json"
	if strings.HasPrefix(e.patch, "[") {
		mediaType = "application/json-patch+json"
	}
	r.PatchAs(r.t, path, e.manager, mediaType, e.patch)
}

// kubectlApply applies a stamped manifest as qontract-reconcile and qfleet's first release do.
func (r *rig) kubectlApply(text string) {
	t, body := r.t, r.body(text)
	encode := func(object manifest.Live) []byte {
		encoded, err := json.Marshal(object)
		require.NoError(t, err)
		return encoded
	}
	body.Get("metadata", "annotations").(map[string]any)[manifest.LastAppliedKey] = string(encode(body))
	live := r.live(text)
	if live == nil {
		r.Create(t, testenv.CollectionOf(body.APIVersion(), body.Kind(), r.ns)+"?fieldManager="+merge.KubectlManager, string(encode(body)))
		return
	}
	typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(body.APIVersion(), body.Kind()))
	require.NoError(t, err)
	fields, err := strategicpatch.NewPatchMetaFromStruct(typed)
	require.NoError(t, err)
	patch, err := strategicpatch.CreateThreeWayMergePatch([]byte(live.Annotation(manifest.LastAppliedKey)), encode(body), encode(live), fields, true)
	require.NoError(t, err)
	r.PatchAs(t, r.path(text), merge.KubectlManager, "application/strategic-merge-patch+json", string(patch))
}

// history is what happens to one object: a string is a commit of its manifest, and an edit is an edit.
type history []any

// runHistories requires that after each commit, and at the end, the object is as if created afresh.
func runHistories(t *testing.T, histories map[string]history) {
	t.Parallel()
	for name, events := range histories {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for i, event := range events {
				switch event := event.(type) {
				case string:
					r.declare(event)
				case edit:
					r.edit(r.path(r.texts[0]), event)
					if i < len(events)-1 {
						continue
					}
				}
				assert.NotContains(t, r.done().notes, "left it wrong")
				r.requireFresh(r.texts...)
			}
		})
	}
}

// The manifests of the tests. Each argument is the inside of a YAML mapping.

func workload(kind, spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: 'web:1', %s}], %s}}, %s}}`, kind, container, pod, spec)
}

func deployment(spec string) string { return workload("Deployment", spec, "", "") }

func pod(spec string) string { return workload("Deployment", "", spec, "") }

func container(fields string) string { return workload("Deployment", "", "", fields) }

func of(apiVersion, kind, fields string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, %s}", apiVersion, kind, fields)
}

func service(spec string) string {
	return of("v1", "Service", "spec: {selector: {app: web}, "+spec+"}")
}

func policy(spec string) string {
	return of("networking.k8s.io/v1", "NetworkPolicy", "spec: {podSelector: {}, "+spec+"}")
}

func role(fields string) string { return of("rbac.authorization.k8s.io/v1", "Role", fields) }

func binding(role, fields string) string {
	return of("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: ClusterRole, name: "+role+"}, "+fields)
}

func configMap(fields string) string { return of("v1", "ConfigMap", fields) }

func autoscaler(version, spec string) string {
	return of("autoscaling/"+version, "HorizontalPodAutoscaler", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 9, "+spec+"}")
}

const mainContainer = "/spec/template/spec/containers/0"

func set(path, value string) string {
	return fmt.Sprintf("[{op: add, path: %s, value: %s}]", path, value)
}

func replace(path, value string) string {
	return fmt.Sprintf("[{op: replace, path: %s, value: %s}]", path, value)
}

func remove(path string) string { return fmt.Sprintf("[{op: remove, path: %s}]", path) }
