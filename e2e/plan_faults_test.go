package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/operator/preview"
	"qfleet/internal/testing/testsite"
)

func TestPlanIncludesTheDiagnosticsOfFiles(t *testing.T) {
	w := newWorld(t)
	w.Namespace("east", w.ns)
	base := w.base()
	w.Write("data/upper.YML", "name: upper")
	w.Namespace("east", w.ns, "openshiftResource: []", "managedRoles: maybe")

	r := w.plan(1, base)
	require.Len(t, r.Errors, 2)
	assert.Equal(t, 2, r.Totals.Errors)
	assert.Regexp(t, `\.yml:5:1: .*did you mean "openshiftResources"`, r.Errors[0].Text)
	require.Len(t, r.Warnings, 1)
	assert.Contains(t, r.Warnings[0], "data/upper.YML")
	assert.Contains(t, w.planAs("markdown", 1, base).stdout, "openshiftResource")
	assert.Contains(t, qfleet(t, "render", "--bundle", w.Checkout).exits(t, 1).stderr, "warning: data/upper.YML")

	faulty := w.base()
	w.Namespace("east", w.ns, "description: moves the lines", "openshiftResource: []")
	r = w.plan(0, faulty)
	assert.Empty(t, r.Warnings)
	assert.Regexp(t, `in the base too: .*\.yml:6:1: `, fmt.Sprint(r.Notes))
}

func TestPlanChecksTheManifestsThatNoServerHasJudged(t *testing.T) {
	w := newWorld(t)
	misspelt := "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, dta: {}}"
	w.Resources("east", w.ns, "ConfigMap", misspelt, "{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {n: 1}}")
	r := w.plan(1)
	assert.Equal(t, "its namespace does not exist yet", changeOf(t, r, "ConfigMap/b").Unchecked)
	require.Len(t, r.Errors, 1)
	assert.Contains(t, r.Errors[0].Text, "data.n is a number")
	assert.Len(t, changeOf(t, r, "ConfigMap/a").Warnings, 1)
	assert.Empty(t, r.Warnings, "the field is named once")

	w.east.createNamespace(w.ns)
	r = w.plan(1)
	assert.Empty(t, r.Errors, "the server's refusal says it")
	assert.Empty(t, r.Warnings)

	w.east.refuse(http.StatusUnauthorized, func(*http.Request) bool { return true })
	assert.Contains(t, fmt.Sprint(w.plan(1).Warnings), `unknown field dta; did you mean "data"?`)
}

func TestPlanWarnsOfABindingToAMissingRole(t *testing.T) {
	w := newWorld(t)
	rbac := func(kind, name, more string) string {
		return "{apiVersion: rbac.authorization.k8s.io/v1, kind: " + kind + ", metadata: {name: " + name + "}, " + more + "}"
	}
	w.Resources("east", w.ns, "Role, RoleBinding", rbac("Role", "own", "rules: []"),
		rbac("RoleBinding", "good", "roleRef: {kind: Role, name: own}"), rbac("RoleBinding", "bad", "roleRef: {kind: Role, name: onw}"))
	w.Namespace("east", w.ns+"-b", "managedRoles: true")
	access := func(role string) string {
		return fmt.Sprintf("- {namespace: {$ref: /namespaces/east/%s-b.yml}, role: %s}", w.ns, role)
	}
	w.Write("data/role.yml", "$schema: /access/role-1.yml", "name: dev", "access:", access("view"), access("edti"))
	for _, user := range []string{"a", "b"} {
		w.Write("data/"+user+".yml", "$schema: /access/user-1.yml", "name: "+user, "org_username: "+user, "github_username: "+user, "roles: [{$ref: /role.yml}]")
	}
	const lacks = ", which the cluster lacks and the bundle does not create, so it grants nothing in east/"
	want := []string{"resources/east/" + w.ns + "/2.yml binds Role/onw" + lacks + w.ns, "/role.yml binds ClusterRole/edti" + lacks + w.ns + "-b"}
	assert.Equal(t, want, w.plan(0).Warnings)
	w.once(0)
	assert.Equal(t, want, w.plan(0).Warnings, "and once it is applied")
}

func TestPlanPassesForAChangeThatRepairsTheBase(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("x", "what-was-once-taken-from-a-secret"))
	w.once(0)
	w.Resources("east", w.ns, "ConfigMap", configMap("x", 2))
	for _, file := range []string{"data/settings.yml", "data/clusters/east.yml", "data/namespaces/east/" + w.ns + ".yml"} {
		good := w.Read(file)
		w.Write(file, "broken: [")
		base := w.base()
		w.Write(file, good)

		r := w.planHides(0, []string{"what-was-once-taken-from-a-secret"}, base)
		assert.Equal(t, []string{"update ConfigMap/x"}, planned(r), file)
		if file == "data/settings.yml" {
			assert.Contains(t, fmt.Sprint(r.Warnings), "the base cannot be read")
		}
	}
}

func TestPlanReportsWhatStopsItInEachFormat(t *testing.T) {
	w := newWorld(t)
	w.Remove("data/settings.yml")
	assert.Regexp(t, "(?s)^### qfleet plan: 1 error.*error: .*no settings file", w.planAs("markdown", 2).stdout)
	r := w.plan(2)
	assert.Equal(t, 1, r.Totals.Errors)
	assert.Contains(t, r.Errors[0].Text, "no settings file")
	assert.Empty(t, w.planAs("text", 2).stdout)
}

func TestPlanSaysWhichFailuresWereThereBefore(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	service := func(name string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {ports: [{port: 80}, {port: 81}]}}"
	}
	w.Resources("east", w.ns, "ConfigMap, Service", "old: [", service("old"))
	base := w.base()
	w.Resources("east", w.ns, "ConfigMap, Service", "# moved\nold: [", service("old"), "new: [", service("new"))

	r := w.plan(1, base)
	assert.Equal(t, preview.Totals{Targets: 1, Create: 2, Refused: 2, Errors: 2}, r.Totals)
	assert.Equal(t, []bool{true, false}, []bool{r.Errors[0].Before, r.Errors[1].Before})
	assert.True(t, changeOf(t, r, "Service/old").Before)
	assert.False(t, changeOf(t, r, "Service/new").Before)
	assert.Equal(t, 2, strings.Count(w.planAs("text", 1, base).stdout, "was there before this change"))
}

func TestPlanShowsNoDefaultAsRemoved(t *testing.T) {
	w := newWorld(t)
	write := func(app string, port int, more string) {
		w.Resources("east", w.ns, "Service, Deployment, NetworkPolicy",
			deployment("web", app, fmt.Sprintf("{containers: [{name: main, image: app, ports: [{containerPort: %d}]}]}", port)),
			fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: %d}]%s}}", port, more),
			fmt.Sprintf("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {ingress: [{ports: [{port: %d}]}]}}", port))
	}
	write("one", 80, "")
	w.once(0)
	write("two", 81, ", sessionAffinity: Sticky")

	r := w.plan(1)
	assert.True(t, changeOf(t, r, "Deployment/web").Recreates)
	assert.Equal(t, []string{"replace spec.ports[name=http].port 80 81", "replace spec.sessionAffinity None Sticky"}, fieldsOf(t, r, "Service/web"))
	assert.NotContains(t, w.planAs("text", 1).stdout, "protocol")
}

func TestPlanRefusesABaseThatIsNoRevision(t *testing.T) {
	t.Parallel()
	site := testsite.New(t)
	require.NoError(t, exec.Command("git", "init", "-q", site.Checkout).Run())
	assert.Contains(t, qfleet(t, "plan", "--bundle", site.Checkout, "--base", "mian").exits(t, 2).stderr, "no such branch")
}
