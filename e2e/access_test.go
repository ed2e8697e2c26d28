package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func (w *world) ref(namespace string) string {
	return "{$ref: " + testsite.NamespaceFile("east", namespace) + "}"
}

// role writes a role, and users that have only it. A user's name on GitHub ends in -GH.
func (w *world) role(name string, users []string, lines ...string) {
	w.Write("data/roles/"+name+".yml", append([]string{"$schema: /access/role-1.yml", "name: " + name}, lines...)...)
	for _, user := range users {
		w.Write("data/users/"+user+".yml", "$schema: /access/user-1.yml", "org_username: "+user, "github_username: "+user+"-GH", "roles: [{$ref: /roles/"+name+".yml}]")
	}
}

func (w *world) binding(name string) manifest.Live {
	return w.east.get("/apis/rbac.authorization.k8s.io/v1/namespaces/" + w.ns + "/rolebindings/" + name)
}

func TestRoleBindings(t *testing.T) {
	w := newWorld(t)
	w.Cluster("east", w.east.proxy.URL, "auth: [{service: oidc, name: sso}, {service: github-org, org: example}]")
	w.Namespace("east", w.ns, "managedRoles: true")
	w.role("a", []string{"x-y"}, "access: [{role: edit, namespace: "+w.ref(w.ns)+"}]")
	w.role("b", []string{"y"}, "access: [{clusterRole: edit-x, namespace: "+w.ref(w.ns)+"}]")
	summary := w.once(0)
	assert.Subset(t, actions(summary), []string{"create RoleBinding/edit-x-y", "create RoleBinding/edit-x-y-GH"})
	assert.Contains(t, summary.Notes[0].Text, "/roles/b.yml: ClusterRole edit-x for y-GH is not granted")

	t.Log("turning support-role-ref on converges")
	w.once(0, "--option", "openshift-rolebindings.support-role-ref=true")
	assert.Equal(t, "Role", w.binding("edit-x-y").String("roleRef", "kind"))

	t.Log("a user that cannot be read revokes nothing, even with no earlier spec to go by")
	recreated := len(w.east.deletions())
	w.Remove("data/users/y.yml")
	w.Edit("data/users/x-y.yml", "github_username", "misspelt")
	assert.Contains(t, failures(w.once(1)), `/users/x-y.yml:1:1: the field "github_username" is missing`)
	assert.Len(t, w.east.deletions(), recreated)

	w.Remove("data/users/x-y.yml")
	assert.Equal(t, []string{"delete RoleBinding/edit-x-y", "delete RoleBinding/edit-x-y-GH"}, actions(w.once(0)))

	w.role("a", []string{"z"}, "access: [{role: edit, namespace: "+w.ref(w.ns)+"}]")
	w.Edit("data/clusters/east.yml", "auth:", "unused:")
	assert.Contains(t, failures(w.once(1)), "/clusters/east.yml: auth")
}

func TestGroups(t *testing.T) {
	w := newWorld(t)
	w.east.InstallCRD(t, "user.openshift.io", "Group", "groups", false)
	w.Write("data/ocm.yml", "$schema: /openshift/openshift-cluster-manager-1.yml", "name: ocm")
	w.Cluster("east", w.east.proxy.URL, "ocm: {$ref: /ocm.yml}", "managedGroups: [dedicated-admins, "+w.ns+", "+w.ns+"-empty]")
	access := func(group string) string { return "{cluster: {$ref: /clusters/east.yml}, group: " + group + "}" }
	w.role("a", []string{"ann", "bo"}, "access: ["+access(w.ns)+", "+access("dedicated-admins")+"]")
	assert.Equal(t, []string{"create Group/" + w.ns + " (adds ann-GH, bo-GH)"}, actions(w.once(0)))
	w.settled()

	w.Remove("data/users/bo.yml")
	w.role("b", []string{"cy"}, "access: ["+access(w.ns)+", "+access("unmanaged")+"]")
	summary := w.once(1)
	assert.Contains(t, failures(summary), "/roles/b.yml: access: the group unmanaged is not in the managedGroups of /clusters/east.yml")
	assert.Equal(t, []string{"update Group/" + w.ns + " (adds cy-GH)"}, actions(summary))
}

func TestServiceAccountTokens(t *testing.T) {
	w := newWorld(t)
	v := w.withVault()
	west := w.addCluster("west", testenv.SharedCluster(t, 1))
	v.Put(t, "clusters/west/bot", map[string]any{"server": west.proxy.URL, "token": testenv.BotToken})
	w.Namespace("west", w.ns)
	for _, name := range []string{w.ns + "a", w.ns + "b"} {
		w.Namespace("east", name, "openshiftServiceAccountTokens: [{serviceAccountName: sa, namespace: {$ref: "+testsite.NamespaceFile("west", w.ns)+"}}]")
	}
	export := []string{"--option", "openshift-serviceaccount-tokens.vault-output-path=kv2/out"}
	for range 2 {
		assert.Len(t, w.once(0, export...).Waiting, 2, "the cluster has not filled the token in")
	}
	requests := west.get("/api/v1/namespaces/" + w.ns + "/secrets")["items"].([]any)
	require.Len(t, requests, 1)
	source := "/api/v1/namespaces/" + w.ns + "/secrets/" + manifest.Live(requests[0].(map[string]any)).Name()

	copyName := "west-" + w.ns + "-sa"
	for token, encoded := range map[string]string{"first": "Zmlyc3Q=", "rotated": "cm90YXRlZA=="} {
		west.Patch(t, source, `{"data": {"token": "`+encoded+`"}}`)
		w.once(0, export...)
		assert.Equal(t, token, w.east.secret(w.ns+"a", copyName, "token"))
		for _, folder := range []string{"east/" + w.ns + "b", "shared-resources"} {
			assert.Equal(t, map[string]any{"token": token}, v.Get(t, "kv2/out/openshift-serviceaccount-tokens/"+folder+"/"+copyName))
		}
	}
	assert.Empty(t, w.once(0, export...).Actions)

	t.Log("a copy stays when its source is skipped, or has no token")
	west.Delete(t, source)
	w.once(0)
	w.Cluster("west", west.proxy.URL, "disable: {integrations: [openshift-serviceaccount-tokens]}")
	assert.Contains(t, w.once(0).Notes[0].Text, "is left as it is")
	assert.Empty(t, w.east.deletions())
}

func TestLimitRangesTakeOverUnlessToldNotTo(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	w.east.Create(t, "/api/v1/namespaces/"+w.ns+"/limitranges", "{metadata: {name: stray}, spec: {limits: []}}")
	w.Write("data/limits.yml", "$schema: /openshift/limitrange-1.yml", "name: limits", "limits: []")
	w.Namespace("east", w.ns, "limitRanges: {$ref: /limits.yml}")
	assert.Equal(t, []string{"create LimitRange/limits"}, actions(w.once(0, "--option", "openshift-limitranges.no-take-over=true")))
	assert.Equal(t, []string{"delete LimitRange/stray"}, actions(w.once(0)))
}

func TestWhatALastEntryLeavesBehindStaysAndIsReported(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	w.append(w.ns, "networkPoliciesAllow: ["+w.ref(w.ns)+"]")
	dir := t.TempDir()
	w.once(0, "--data-dir", dir)
	w.Namespace("east", w.ns)
	for range 2 {
		summary := w.once(0, "--data-dir", dir)
		assert.Empty(t, summary.Actions)
		notes := fmt.Sprint(summary.Notes)
		assert.Equal(t, 2, strings.Count(notes, "left behind"))
		assert.Contains(t, notes, "ConfigMap/a")
		assert.Contains(t, notes, "NetworkPolicy/allow-from-"+w.ns+"-namespace")
	}
}
