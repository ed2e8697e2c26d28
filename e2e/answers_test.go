package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/testing/testenv"
)

// resync runs a namespace's steps, and waits for that.
func (w *world) resync(up *process) {
	w.t.Helper()
	ran := func() string { return up.ask(0, "status", "east/"+w.ns, "-o", "json").stdout }
	since := time.Now()
	up.ask(0, "resync", "east/"+w.ns)
	testenv.Eventually(w.t, "the resync", func() bool {
		steps := parsed(ran()).Items("steps")
		for _, step := range steps {
			if at, _ := time.Parse(time.RFC3339Nano, step.String("ran")); at.Before(since) {
				return false
			}
		}
		return len(steps) > 0
	})
}

func TestADroppedFieldShowsEverywhereWithItsFile(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "Deployment", deployment("web", "web", "{containers: [{name: main, image: app, resource: {}, env: [{name: A}, {name: A}]}]}"))
	assert.Contains(t, w.planAs("text", 0).stdout, "will drop 1 unknown field: spec.template.spec.containers[name=main].resource", "in a new namespace")
	w.plan(1, "--field-validation", "strict")
	w.east.createNamespace(w.ns)
	says := func(where, text string) {
		t.Helper()
		for _, part := range []string{"resources/east/" + w.ns + "/0.yml: Deployment/web", "1 unknown field", "containers[0].resource", "hides previous definition"} {
			assert.Contains(t, text, part, where)
		}
	}
	for _, format := range []string{"text", "markdown", "json"} {
		says("plan", w.planAs(format, 0).stdout)
	}
	assert.Contains(t, changeOf(t, w.plan(1, "--field-validation", "strict"), "Deployment/web").Refusal, `unknown field "spec.template.spec.containers[0].resource"`)
	assert.Contains(t, failures(w.once(1, "--field-validation", "strict")), "--field-validation strict refuses it")
	assert.Nil(t, w.east.get(w.apps("deployments", "web")))
	qfleet(t, "plan", "--field-validation", "lax").exits(t, 2)

	up := w.up()
	commit := up.await("bundle accepted")["commit"].(string)
	assert.Len(t, up.verdict(0, commit).Warnings, 2)
	w.resync(up)
	says("the verdict", up.ask(0, "status", "--commit", commit).stdout)
	says("status", up.ask(0, "status").stdout)
	says("the log", fmt.Sprint(up.records("note")))
	assert.Contains(t, fmt.Sprint(w.plan(0).Notes), "1 unknown field")

	w.Resources("east", w.ns, "Deployment", deployment("web", "web", onePod))
	assert.Empty(t, up.verdict(0, w.pushed(up)).Warnings)
}

func TestAFieldLandsThoughItsCRDComesFromAnotherNamespace(t *testing.T) {
	w := newWorld(t)
	group := w.ns + ".example.com"
	declare := func(field string) {
		w.Resources("east", w.ns+"a", "Thing."+group, "{apiVersion: "+group+"/v1, kind: Thing, metadata: {name: t}, spec: {"+field+": x}}")
		w.Resources("east", w.ns+"z", "CustomResourceDefinition", `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.`+group+`},
  spec: {group: `+group+`, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {`+field+`: {type: string}}}}}}}]}}`)
		w.append(w.ns+"z", "managedResourceNames: [{resource: CustomResourceDefinition, resourceNames: [things."+group+"]}]")
	}
	spec := func() any { return w.east.get("/apis/" + group + "/v1/namespaces/" + w.ns + "a/things/t")["spec"] }
	for _, field := range []string{"first", "second"} {
		declare(field)
		assert.Empty(t, w.once(0, "--slots", "1").Notes)
		assert.Equal(t, map[string]any{field: "x"}, spec())
	}

	up := w.up()
	up.verdict(0, up.await("bundle accepted")["commit"].(string))
	_, release := w.east.hold(request("PATCH", "/customresourcedefinitions/"))
	declare("third")
	commit := w.pushed(up)
	up.await("step waits", "target", "east/"+w.ns+"a")
	release()
	up.verdict(0, commit)
	testenv.Eventually(t, "the field", func() bool { return fmt.Sprint(spec()) == "map[third:x]" })
}

func TestWhatAnEarlierApplyLeftWrongWaitsForARewrite(t *testing.T) {
	w := newWorld(t)
	path := w.apps("deployments", "web")
	w.Resources("east", w.ns, "Deployment", deployment("web", "web", onePod))
	w.once(0)
	// As kubectl apply leaves it when serviceAccountName goes.
	left := w.east.get(path)
	w.east.Delete(t, path)
	left["metadata"] = map[string]any{"name": "web", "annotations": left.Get("metadata", "annotations")}
	podOf(left)["serviceAccountName"] = "runner"
	w.east.Create(t, w.apps("deployments", "")+"?fieldManager="+merge.KubectlManager, asJSON(t, left))
	account := func() string { return w.east.get(path).String("spec", "template", "spec", "serviceAccountName") }

	const note = "an earlier apply has left it wrong at spec.template.spec.serviceAccountName"
	w.settled()
	report := w.plan(0)
	assert.Empty(t, report.Changes)
	assert.Contains(t, fmt.Sprint(report.Notes), note)
	assert.Contains(t, fieldsOf(t, w.plan(0, "--rewrite"), "Deployment/web"), "remove spec.template.spec.serviceAccountName runner")

	up := w.up()
	up.verdict(0, up.await("bundle accepted")["commit"].(string))
	w.resync(up)
	assert.Contains(t, up.ask(0, "status").stdout, note)
	require.Equal(t, "runner", account())

	up.ask(0, "pause", "east")
	up.ask(0, "resync", "--rewrite")
	up.ask(0, "resume", "east")
	testenv.Eventually(t, "the rewrite", func() bool { return account() == "" && up.status().Noted == 0 })
}

func TestPlanNamesWhoHasEditedWhat(t *testing.T) {
	w := newWorld(t)
	w.Resources("east", w.ns, "Deployment", deployment("web", "web", onePod))
	w.once(0)
	w.east.Edit(t, w.apps("deployments", "web"), "kubectl-edit", func(live manifest.Live) {
		mainOf(live)["workingDir"] = "/tmp"
		appendTo(mainOf(live), "env", fields{"name": "DEBUG"})
	})
	text := w.planAs("text", 0).stdout
	assert.Contains(t, text, "what kubectl-edit has changed is undone: spec.template.spec.containers[name=main].env[name=DEBUG]\n")
	assert.Contains(t, text, "what kubectl-edit has added stays: spec.template.spec.containers[name=main].workingDir\n")
	assert.Equal(t, 1, strings.Count(text, "~ update"))
}
