package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/operator/preview"
	"qfleet/internal/testing/testenv"
)

// base keeps the checkout as it is now, and returns the flag that names it.
func (w *world) base() string {
	dir := filepath.Join(w.t.TempDir(), "base")
	require.NoError(w.t, os.CopyFS(dir, os.DirFS(w.Checkout)))
	return "--base=" + dir
}

// planAs requires the exit code, and that nothing is written.
func (w *world) planAs(format string, code int, args ...string) result {
	w.t.Helper()
	before := len(w.east.proxy.Writes())
	r := qfleet(w.t, w.command([]string{"plan", "-o", format, "--bundle", w.Checkout, "--config", w.Config}, args...)...).exits(w.t, code)
	require.Empty(w.t, w.east.proxy.Writes()[before:])
	return r
}

func (w *world) plan(code int, args ...string) preview.Report {
	w.t.Helper()
	return decoded[preview.Report](w.t, w.planAs("json", code, args...))
}

// planHides requires that no format shows any of the secrets.
func (w *world) planHides(code int, secrets []string, args ...string) preview.Report {
	w.t.Helper()
	var r result
	for _, format := range []string{"text", "markdown", "json"} {
		r = w.planAs(format, code, args...)
		for _, secret := range secrets {
			assertHidden(w.t.(*testing.T), r.String(), secret)
		}
	}
	return decoded[preview.Report](w.t, r)
}

func planned(r preview.Report) (list []string) {
	for _, c := range r.Changes {
		list = append(list, c.String())
	}
	return list
}

func changeOf(t *testing.T, r preview.Report, object string) preview.Change {
	t.Helper()
	for _, c := range r.Changes {
		if c.Kind+"/"+c.Name == object {
			return c
		}
	}
	require.FailNow(t, "no change of "+object, "%+v", r)
	return preview.Change{}
}

func fieldsOf(t *testing.T, r preview.Report, object string) (list []string) {
	t.Helper()
	for _, f := range changeOf(t, r, object).Fields {
		list = append(list, strings.ReplaceAll(fmt.Sprintf("%s %s %v %v", f.Op, f.Path, f.Old, f.New), " <nil>", ""))
	}
	return list
}

func TestPlanShowsFieldsAndMatchesWhatIsDone(t *testing.T) {
	w := newWorld(t)
	conf := func(level string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {app.conf: "a\nlevel ` + level + `\nb\n"}}`
	}
	w.Resources("east", w.ns, "ConfigMap, Deployment", conf("info"), configMap("gone", 1), configMap("same", 1),
		deployment("web", "web", "{containers: [{name: main, image: app, env: [{name: A, value: a}, {name: B, value: b}], resources: {limits: {memory: 1024Mi}}}]}"))
	w.once(0)
	assert.JSONEq(t, `{"totals": {"targets": 1, "create": 0, "update": 0, "delete": 0, "unchecked": 0, "refused": 0, "errors": 0},
		"changes": [], "left": [], "notes": [], "warnings": [], "errors": []}`, w.planAs("json", 0).stdout)

	w.east.Create(t, "/api/v1/namespaces/"+w.ns+"/configmaps", configMap("found", 1))
	w.east.Patch(t, w.apps("deployments", "web"), `{"spec": {"replicas": 5}}`)
	w.Resources("east", w.ns, "ConfigMap, Deployment", conf("debug"), configMap("found", 1), configMap("same", 1), configMap("new", `"\e`),
		deployment("web", "web", "{containers: [{name: main, image: app2, env: [{name: B, value: b}], resources: {limits: {memory: 1024Mi}}}]}"))
	from := "  [openshift-resources: resources/east/" + w.ns
	assert.Equal(t, strings.Join([]string{
		"east/" + w.ns,
		"~ update ConfigMap/conf" + from + "/0.yml]",
		`      data["app.conf"]:`,
		"        a",
		"-       level info",
		"+       level debug",
		"        b",
		"~ update ConfigMap/found (adopts an unmanaged object)" + from + "/1.yml]",
		"#   only restamps: no field changes",
		"+ create ConfigMap/new" + from + "/3.yml]",
		"+     apiVersion: v1",
		"+     data:",
		`+       value: '"\e'`,
		"+     kind: ConfigMap",
		"+     metadata:",
		"+       name: new",
		"~ update Deployment/web (restarts its pods)" + from + "/4.yml]",
		"-     spec.template.spec.containers[name=main].env[name=A]:",
		"-       name: A",
		"-       value: a",
		"-     spec.template.spec.containers[name=main].image: app",
		"+     spec.template.spec.containers[name=main].image: app2",
		"- delete ConfigMap/gone  [openshift-resources]",
		"",
		"Plan: 1 to create, 3 to update, 1 to delete (1 target visited)",
		"",
	}, "\n"), w.planAs("text", 0).stdout)

	var want []string
	for _, c := range w.plan(0).Changes {
		want = append(want, c.Verb+" "+c.Kind+"/"+c.Name)
	}
	assert.Equal(t, want, actions(w.once(0)))
}

func TestPlanWithABaseVisitsOnlyWhatDiffers(t *testing.T) {
	w := newWorld(t)
	west := w.addCluster("west", testenv.SharedCluster(t, 0))
	for _, name := range []string{"edited", "drifted", "leaves"} {
		w.Resources("east", w.ns+name, "ConfigMap", configMap("x", 1))
	}
	w.Resources("west", w.ns+"west", "ConfigMap", configMap("x", 1))
	w.once(0)
	w.east.Patch(t, "/api/v1/namespaces/"+w.ns+"drifted/configmaps/x", `{"data": {"value": "by hand"}}`)
	w.Write("data/old.yml", "$schema: /openshift/namespace-1.yml", "name: old", "environment: {$ref: /env.yml}")
	base := w.base()

	w.Resources("east", w.ns+"edited", "ConfigMap", configMap("x", 2))
	w.Remove("data/namespaces/east/" + w.ns + "leaves.yml")
	seen, seenWest := len(w.east.proxy.Requests()), len(west.proxy.Requests())
	r := w.plan(0, base)
	assert.Equal(t, []string{"replace data.value 1 2"}, fieldsOf(t, r, "ConfigMap/x"))
	assert.Equal(t, preview.Totals{Targets: 1, Update: 1}, r.Totals)
	assert.Equal(t, []string{"east/" + w.ns + "leaves"}, r.Left)
	assert.Contains(t, fmt.Sprint(r.Notes), "unreadable in the base too: /old.yml")
	assert.Len(t, west.proxy.Requests(), seenWest)
	for _, request := range w.east.proxy.Requests()[seen:] {
		if strings.Contains(request.Path, "/namespaces") {
			assert.Contains(t, request.Path, w.ns+"edited/configmaps", "no other target, and no other step")
		}
	}
	assert.Empty(t, w.plan(0, base, "--cluster", "west").Changes)

	everything := w.plan(1)
	assert.Equal(t, preview.Totals{Targets: 3, Update: 2, Errors: 1}, everything.Totals)
	w.Write("data/new.yml", "$schema: /openshift/namespace-1.yml", "name: new")
	assert.Contains(t, fmt.Sprint(w.plan(1, base).Errors), "/new.yml")
	assert.Contains(t, w.planAs("text", 2, "--base", "/nowhere.json").stderr, "--base")
}

func TestPlanVisitsATemplateWhoseAnswerChanges(t *testing.T) {
	w := newWorld(t)
	w.Write("resources/clusters.graphql", "{ clusters_v1 { name } }")
	w.Write("resources/settings.graphql", "{ app_interface_settings_v1 { repoUrl } }")
	w.template(w.ns, "{{ query('/clusters.graphql') | map(attribute='name') | join(',') }}")
	w.template(w.ns+"same", "{{ query('/settings.graphql') | length }}")
	w.once(0)
	base := w.base()
	assert.Zero(t, w.plan(0, base).Totals)

	w.Cluster("west", "https://127.0.0.1:1")
	r := w.plan(0, base)
	assert.Equal(t, preview.Totals{Targets: 1, Update: 1}, r.Totals)
	assert.Equal(t, []string{"replace data.value east east,west"}, fieldsOf(t, r, "ConfigMap/t"))
}

func TestPlanNamesAnUnreachableClusterOnce(t *testing.T) {
	w := newWorld(t)
	west := w.addCluster("west", w.east.Kube)
	west.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	for _, name := range []string{"a", "b", "c"} {
		w.Resources("west", w.ns+name, "ConfigMap", configMap("x", 1))
	}
	w.Namespace("east", w.ns)
	r := w.plan(1)
	assert.Equal(t, []preview.Remark{{Text: "cluster west is unreachable: it rejects our token (3 targets not checked)"}}, r.Errors)
	assert.Equal(t, []string{"create Namespace/" + w.ns}, planned(r))
	w.planAs("text", 2, "--cluster", "north")
}

func TestPlanReportsRefusalsRecreationsAndRestarts(t *testing.T) {
	w := newWorld(t)
	write := func(value int, secretType, app string, more ...string) {
		w.Resources("east", w.ns, "ConfigMap, Secret, Deployment", append(more, recycled(value),
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {k: v%d}}", value),
			"{apiVersion: v1, kind: Secret, metadata: {name: s}, type: "+secretType+"}",
			deployment("db", app, "{containers: [{name: main, image: app, resources: {limits: {memory: 1024Mi}}}]}"))...)
	}
	write(1, "Opaque", "one", configMap("gone", 1))
	w.once(0)
	w.runPod("web", "{containers: [{name: c, image: i, envFrom: [{configMapRef: {name: settings}}]}]}")
	write(2, "kubernetes.io/tls", "two")

	r := w.plan(1)
	assert.Equal(t, preview.Totals{Targets: 1, Update: 4, Delete: 1, Refused: 2}, r.Totals)
	assert.Equal(t, "restarts Deployment/web", changeOf(t, r, "ConfigMap/settings").Detail)
	assert.Contains(t, changeOf(t, r, "ConfigMap/frozen").Refusal, "field is immutable")
	assert.Equal(t, []string{"replace data.k v1 v2"}, fieldsOf(t, r, "ConfigMap/frozen"))
	assert.True(t, changeOf(t, r, "Deployment/db").Recreates)
	assert.Equal(t, []string{"replace spec.selector.matchLabels.app one two", "replace spec.template.metadata.labels.app one two"}, fieldsOf(t, r, "Deployment/db"))
	assert.Regexp(t, `must be recreated.*data\[tls.crt\].*withheld`, changeOf(t, r, "Secret/s").Refusal)
	assert.Contains(t, changeOf(t, r, "ConfigMap/gone").Detail, "held back")
}

func TestPlanOfNamespacesLabelsAndGroups(t *testing.T) {
	w := newWorld(t)
	w.east.InstallCRD(t, "user.openshift.io", "Group", "groups", false)
	w.Cluster("east", w.east.proxy.URL, "managedGroups: ["+w.ns+"]")
	w.role("a", []string{"ann", "bo"}, "access: [{cluster: {$ref: /clusters/east.yml}, group: "+w.ns+"}]")
	w.Resources("east", w.ns, "ConfigMap, PriorityClass", configMap("x", 1), "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "+w.ns+"}, value: 1}")
	w.append(w.ns, "labels: {team: a}", "managedResourceNames: [{resource: PriorityClass, resourceNames: ["+w.ns+"]}]")
	r := w.plan(0)
	assert.Equal(t, preview.Totals{Targets: 2, Create: 4, Update: 1, Unchecked: 2}, r.Totals)
	assert.Equal(t, "its namespace does not exist yet", changeOf(t, r, "ConfigMap/x").Unchecked)
	assert.Equal(t, "1", changeOf(t, r, "ConfigMap/x").Object.String("data", "value"))
	assert.Empty(t, changeOf(t, r, "PriorityClass/"+w.ns).Unchecked, "it needs no namespace")
	assert.Nil(t, w.east.namespace(w.ns))

	w.once(0)
	w.Edit("data/namespaces/east/"+w.ns+".yml", "team: a", "team: b")
	w.Remove("data/users/bo.yml")
	r = w.plan(0)
	assert.Equal(t, []string{"replace metadata.labels.team a b"}, fieldsOf(t, r, "Namespace/"+w.ns))
	assert.Equal(t, []string{"replace users [ann-GH bo-GH] [ann-GH]"}, fieldsOf(t, r, "Group/"+w.ns))

	base := w.base()
	w.append(w.ns, "delete: true")
	r = w.plan(0, base)
	assert.Equal(t, []string{"delete Namespace/" + w.ns + " (with everything in it)"}, planned(r))
	assert.Empty(t, r.Notes)
	assert.False(t, w.east.namespace(w.ns).Terminating())
}

func TestPlanOfACRDAndItsResources(t *testing.T) {
	w := newWorld(t)
	group := w.ns + ".example.com"
	write := func(version, properties, spec string) {
		thing := "{apiVersion: " + group + "/" + version + ", kind: Thing, metadata: {name: t}, spec: " + spec + "}"
		schema := "schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: " + properties + "}}}}"
		versions := "{name: v1, served: true, storage: true, " + schema + "}"
		if version == "v2" {
			versions += ", {name: v2, served: true, storage: false, " + schema + "}"
		}
		w.Resources("east", w.ns+"z", "Thing."+group+", CustomResourceDefinition", thing, "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things."+group+"},"+
			" spec: {group: "+group+", scope: Namespaced, names: {kind: Thing, plural: things}, versions: ["+versions+"]}}")
		w.append(w.ns+"z", "managedResourceNames: [{resource: CustomResourceDefinition, resourceNames: [things."+group+"]}]")
		w.Resources("east", w.ns+"a", "Thing."+group, thing)
	}
	w.east.createNamespace(w.ns + "a")
	w.east.createNamespace(w.ns + "z")
	write("v1", "{size: {type: integer}}", "{size: 1}")
	r := w.plan(0)
	assert.Equal(t, preview.Totals{Targets: 2, Create: 3, Unchecked: 2}, r.Totals)
	assert.Empty(t, r.Notes)
	assert.Equal(t, 1, w.plan(0, "--namespace", w.ns+"a").Totals.Unchecked, "a filter does not hide the CRD")
	write("v3", "{size: {type: integer}}", "{size: 1}")
	assert.Contains(t, changeOf(t, w.plan(1), "Thing/t").Refusal, "no CRD of the bundle brings it")

	write("v1", "{size: {type: integer}}", "{size: 1}")
	w.once(0)
	write("v1", "{size: {type: integer}}", "{size: large}")
	assert.Contains(t, changeOf(t, w.plan(1), "Thing/t").Refusal, "must be of type integer")

	write("v1", "{size: {type: string}, colour: {type: string}}", "{size: large, colour: red}")
	r = w.plan(0)
	assert.Equal(t, "its CRD changes too", changeOf(t, r, "Thing/t").Unchecked)
	assert.Equal(t, []string{"add spec.colour red", "replace spec.size 1 large"}, fieldsOf(t, r, "Thing/t"))

	write("v2", "{size: {type: integer}}", "{size: 1}")
	assert.Equal(t, preview.Totals{Targets: 2, Update: 3, Unchecked: 2}, w.plan(0).Totals, "a new version is no new object")
}

func TestPlanOfABindingAndItsRole(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	// One who may not bind every role must be able to read the one that is bound.
	rbac := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + w.ns
	w.east.Create(t, rbac+"/roles", "{metadata: {name: bot}, rules: [{apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, list, create]}]}")
	w.east.Create(t, rbac+"/rolebindings", "{metadata: {name: bot}, roleRef: {kind: Role, name: bot}, subjects: [{kind: User, name: limited}]}")
	w.Configure("[limited]\nserver = %q\ntoken = %q", w.east.proxy.URL, testenv.LimitedToken)
	w.Cluster("east", w.east.proxy.URL, "automationToken: {path: limited, field: token}")
	object := func(kind, name, more string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {name: " + name + "}, " + more + "}"
	}
	w.Resources("east", w.ns, "Role, RoleBinding", object("Role", "new", "rules: []"),
		object("RoleBinding", "good", "subjects: [], roleRef: {kind: Role, name: new}"), object("RoleBinding", "bad", "subjects: [], roleRef: {kind: Role, name: missing}"))
	var r preview.Report
	testenv.Eventually(t, "the binding to take effect", func() bool {
		r = w.plan(1, "--integrations", "openshift-resources")
		return !strings.Contains(fmt.Sprint(r.Errors), "forbidden")
	})
	require.Empty(t, r.Errors)
	assert.Equal(t, "Role/new does not exist yet", changeOf(t, r, "RoleBinding/good").Unchecked)
	assert.Contains(t, changeOf(t, r, "RoleBinding/bad").Refusal, "not found")
}

func TestPlanShowsOnlyTheKeysOfSecrets(t *testing.T) {
	w := newWorld(t)
	secrets := []string{"first-inline-marker", "second-inline-marker", "dropped-inline-marker", "first-stored-marker", "second-stored-marker", "route-key-marker"}
	w.Configure("[one]\npassword = 'first-stored-marker'\n[two]\npassword = 'second-stored-marker'")
	w.east.InstallCRD(t, "route.openshift.io", "Route", "routes", true)
	write := func(data, path, more string) {
		w.Resources("east", w.ns, "Secret, Route.route.openshift.io", "{apiVersion: v1, kind: Secret, metadata: {name: inline}, "+more+"stringData: "+data+"}",
			"{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: r}, spec: {tls: {key: route-key-marker-"+path+"}}}")
		w.append(w.ns, "- {provider: vault-secret, name: stored, path: "+path+", version: 1}")
	}
	w.east.createNamespace(w.ns)
	write("{a: first-inline-marker, b: dropped-inline-marker, same: x}", "one", "")
	r := w.planHides(0, secrets)
	assert.Equal(t, map[string]any{"password": "(hidden)"}, changeOf(t, r, "Secret/stored").Object["data"])
	w.once(0)

	write("{a: second-inline-marker, c: second-inline-marker, same: x}", "two", "immutable: true, ")
	r = w.planHides(0, secrets)
	assert.Equal(t, []string{"replace data.a (hidden) (hidden)", "remove data.b (hidden)", "add data.c (hidden)", "add immutable true"}, fieldsOf(t, r, "Secret/inline"))
	assert.Equal(t, []string{"replace data.password (hidden) (hidden)"}, fieldsOf(t, r, "Secret/stored"))
	assert.Equal(t, []string{"replace spec.tls.key (hidden) (hidden)"}, fieldsOf(t, r, "Route/r"))
	w.once(0)

	for _, data := range []string{"{a: first-inline-marker}", "{a: [first-inline-marker]}"} {
		write(data, "two", "immutable: true, ")
		r = w.planHides(1, secrets)
		assert.NotEmpty(t, changeOf(t, r, "Secret/inline").Refusal)
		assert.Contains(t, fieldsOf(t, r, "Secret/inline"), "remove data.c (hidden)")
	}

	w.Resources("east", w.ns, "Secret, Route.route.openshift.io, ConfigMap", configMap("x", 1))
	r = w.planHides(0, secrets)
	assert.Equal(t, []string{"remove data.a (hidden)", "remove data.c (hidden)", "remove data.same (hidden)"}, fieldsOf(t, r, "Secret/inline"))
	w.east.proxy.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/secrets/") {
			http.Error(rw, "it holds second-inline-marker", http.StatusForbidden)
			return true
		}
		return false
	})
	assert.Contains(t, changeOf(t, w.planHides(1, secrets), "Secret/inline").Refusal, "403")
}

func TestPlanHidesWhatTemplatesTakeFromSecrets(t *testing.T) {
	w := newWorld(t)
	// Reversed, they are in no spelling that is searched for.
	secrets := []string{"first-stored-marker", "second-stored-marker", "rekram-derots-tsrif", "rekram-derots-dnoces"}
	w.Configure("[one]\npassword = 'first-stored-marker'\n[two]\npassword = 'second-stored-marker'")
	write := func(value, image string) {
		w.Write("resources/map.j2", "apiVersion: v1", "kind: ConfigMap", "metadata: {name: map}", "data:", "  public: "+image, "  value: \"a\\n"+value+"\"", "  key-"+value+": x")
		w.Write("resources/job.j2", "apiVersion: v1", "kind: Pod", "metadata: {name: pod}", "spec:", "  containers:", "  - name: main", "    image: "+image,
			"    env:", "    - name: A", "      value: "+value, "    - name: "+value, "      value: x")
		w.Namespace("east", w.ns, "managedResourceTypes: [ConfigMap, Pod]", "openshiftResources:", "- {provider: resource-template, path: /map.j2}", "- {provider: resource-template, path: /job.j2}")
	}
	w.east.createNamespace(w.ns)
	write("{{ vault('one', 'password') | reverse }}", "v1")
	assert.Equal(t, map[string]any{"public": "v1", "value": "(hidden)", "(hidden key 1)": "(hidden)"}, changeOf(t, w.planHides(0, secrets), "ConfigMap/map").Object["data"])
	w.once(0)
	base := w.base()

	// A Pod's refusal quotes its old spec and its new one.
	write("{{ vault('two', 'password') | reverse }}", "v2")
	for _, args := range [][]string{nil, {base}} {
		r := w.planHides(1, secrets, args...)
		assert.ElementsMatch(t, []string{`add data["(hidden key)"] (hidden)`, `remove data["(hidden key)"] (hidden)`, "replace data.public (hidden) v2", "replace data.value (hidden) (hidden)"}, fieldsOf(t, r, "ConfigMap/map"))
		assert.Contains(t, fieldsOf(t, r, "Pod/pod"), "replace spec.containers[name=main].image (hidden) v2")
		assert.Contains(t, changeOf(t, r, "Pod/pod").Refusal, "withheld")
	}

	t.Log("only the base's version is sensitive")
	write("plain", "v2")
	r := w.planHides(1, secrets, base)
	assert.Contains(t, fieldsOf(t, r, "ConfigMap/map"), "replace data.value (hidden) a\nplain")
	assert.Contains(t, changeOf(t, r, "Pod/pod").Refusal, "withheld")

	t.Log("the base's secret cannot be read any more")
	config, err := os.ReadFile(w.Config)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(w.Config, []byte(strings.Replace(string(config), "[one]", "[moved]", 1)), 0o600))
	assert.Contains(t, fieldsOf(t, w.planHides(1, secrets, base), "ConfigMap/map"), "replace data.value (hidden) a\nplain")

	w.Resources("east", w.ns, "ConfigMap, Pod", configMap("x", 1))
	assert.Equal(t, 2, w.planHides(0, secrets).Totals.Delete)
}
