package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testsite"
)

func TestASlipDeletesNothingAndDelaysNobody(t *testing.T) {
	w := newWorld(t)
	web, pay := w.ns+"web", w.ns+"pay"
	webFile := "data" + testsite.NamespaceFile("east", web)
	w.Resources("east", web, "ConfigMap", configMap("a", 1))
	w.Edit(webFile, "managedResourceTypes", "managedRoles: true\nmanagedResourceTypes")
	w.Resources("east", pay, "ConfigMap", configMap("a", 1))
	w.Edit("data"+testsite.NamespaceFile("east", pay), "managedResourceTypes", "networkPoliciesAllow: [{$ref: "+testsite.NamespaceFile("east", web)+"}]\nmanagedResourceTypes")
	w.Write("data/role.yml", "$schema: /access/role-1.yml", "name: dev", "access: [{namespace: {$ref: "+testsite.NamespaceFile("east", web)+"}, role: view}]")
	for _, name := range []string{"stays", "leaves"} {
		w.Write("data/"+name+".yml", "$schema: /access/user-1.yml", "org_username: "+name, "github_username: "+name, "roles: [{$ref: /role.yml}]")
	}
	store := []string{"--data-dir", t.TempDir()}
	w.once(0, store...)

	// Each run is a new process, so the last good versions come from the store.
	w.Edit(webFile, "openshiftResources", "openshiftResource")
	w.Edit("data/stays.yml", "/role.yml", "/rol.yml")
	slipped := w.once(1, store...)
	assert.Empty(t, slipped.Actions)
	assert.Contains(t, failures(slipped), webFile+":7:1: ")
	assert.Contains(t, failures(slipped), "[access is kept: the role dev (view in east/"+web+")]")

	w.Edit(webFile, "[ConfigMap]", "[ConfigMap")
	w.Remove("data/leaves.yml")
	w.Write("resources/east/"+pay+"/0.yml", configMap("a", 2))
	others := w.once(1, store...)
	assert.Len(t, others.Actions, 2, actions(others))
	assert.Contains(t, actions(others), "delete RoleBinding/view-leaves")
	assert.Equal(t, "2", w.east.value(pay, "a"))
	assert.Equal(t, "1", w.east.value(web, "a"))
}

func TestStrayFilesAreNamedAndStopNothing(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	w.Write("resources/logo.png", "\x89PNG\xff")
	w.Write("data/other.YML", "$schema: /openshift/namespace-1.yml")
	warnings := w.once(0).FileWarnings
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].Error, "data/other.YML")
	assert.Contains(t, warnings[1].Error, "resources/logo.png")

	w.Write("data/bad.yml", "a: 1", "b: [")
	require.NoError(t, os.Symlink("nowhere", filepath.Join(w.Checkout, "data/link.yml")))
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 2))
	assert.Len(t, w.once(1).Problems, 2)
	assert.Equal(t, "2", w.east.value(w.ns, "a"))
}
