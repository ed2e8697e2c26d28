package merge

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
)

// applied is a live object whose last-applied is previous.
func applied(t testing.TB, live, previous string) manifest.Live {
	object := parse(t, live)
	last, err := json.Marshal(parse(t, previous))
	require.NoError(t, err)
	object["metadata"].(map[string]any)["annotations"] = map[string]any{manifest.LastAppliedKey: string(last)}
	return object
}

func TestWhoHasSetAnUndeclaredValueDecidesItsFate(t *testing.T) {
	const (
		frame = "{apiVersion: v1, kind: Pod, metadata: {name: x, managedFields: [%s]}, spec: {containers: [{name: c, %s}]}}"
		entry = `{manager: %s, apiVersion: v1, fieldsV1: {'f:spec': {'f:containers': {'k:{"name":"c"}': %s}}}}`
	)
	type value struct{ live, claim string }
	var (
		field    = value{"workingDir: /tmp", "{'f:workingDir': {}}"}
		variable = value{"env: [{name: A}]", `{'f:env': {'k:{"name":"A"}': {'.': {}}}}`}
	)
	for _, c := range []struct {
		value
		manager, declared, previous string
		cause                       Cause
		// These say whether it stays through a repair, and through a write afresh.
		repair, afresh bool
	}{
		{field, "kubectl-edit", "", "", Addition, true, true},
		{field, "some-operator", "", "", Addition, true, true},
		{field, Manager, "", "", 0, true, false},
		{field, KubectlManager, "", "", Leftover, true, false},
		{field, Manager, "", field.live, Removed, false, false},
		{field, "kubectl-edit", "", "workingDir: /", Removed, false, false},
		{field, "helm", "", field.live, Removed, false, false},
		{variable, "helm", "", variable.live, Removed, false, false},
		{field, "some-operator", "", "workingDir: /", Addition, true, true},
		{field, "Mozilla", "workingDir: ''", "workingDir: ''", Drift, false, false},
		{field, "some-operator", "workingDir: ''", "workingDir: ''", Addition, true, true},
		{variable, "kubectl-set", "", "", Drift, false, false},
		{variable, "oc", "", "", Drift, false, false},
		{variable, "ocm-agent", "", "", Addition, true, true},
		{variable, KubectlManager, "", "", Leftover, true, false},
	} {
		t.Run(fmt.Sprintf("%s by %s, declared %q after %q", c.live, c.manager, c.declared, c.previous), func(t *testing.T) {
			live := applied(t, fmt.Sprintf(frame, fmt.Sprintf(entry, c.manager, c.claim), c.live), fmt.Sprintf(frame, "", c.previous))
			body := parse(t, fmt.Sprintf(frame, "", c.declared))
			repaired, afresh := Merge(live, body, Options{}), Merge(live, body, Options{Reset: true})
			var cause Cause
			if len(repaired.Differences) > 0 {
				cause = repaired.Differences[0].Cause
			}
			assert.Equal(t, c.cause, cause)
			assert.Equal(t, c.repair, len(Patch(live, repaired.Object)) == 0, "a repair")
			assert.Equal(t, c.afresh, len(Patch(live, afresh.Object)) == 0, "afresh")
		})
	}
}

func TestPullPolicy(t *testing.T) {
	for image, want := range map[string]string{
		"web": "Always", "web:latest": "Always", "host:5000/web": "Always", "web:latest@sha256:0": "Always",
		"web:1": "IfNotPresent", "host:5000/web:1": "IfNotPresent", "web@sha256:0": "IfNotPresent", " ": "IfNotPresent",
	} {
		assert.Equal(t, want, pullPolicy(map[string]any{"image": image}), image)
	}
}

func TestSameButForSecrets(t *testing.T) {
	const frame = "{kind: K, metadata: {name: x}, spec: {%s}}"
	for _, c := range []struct {
		last, now, placeholder string
		same                   bool
	}{
		{"a: old, b: 1", "a: new, b: 1", "a: placeholder, b: 1", true},
		{"a: old, b: 1", "a: new, b: 2", "a: placeholder, b: 2", false},
		{"a: old", "a: new, b: null", "a: placeholder, b: null", false},
		{"l: [old, 1]", "l: [new, 1]", "l: [placeholder, 1]", true},
		{"l: [old]", "l: [new, 1]", "l: [placeholder, 1]", false},
		{"old: 1", "new: 1", "placeholder: 1", true},
	} {
		live := applied(t, fmt.Sprintf(frame, ""), fmt.Sprintf(frame, c.last))
		assert.Equal(t, c.same, SameButForSecrets(live, parse(t, fmt.Sprintf(frame, c.now)), parse(t, fmt.Sprintf(frame, c.placeholder))), c)
	}
}

// Manifests are not validated before they are merged, and last-applied is anybody's to edit.
func FuzzMerge(f *testing.F) {
	const pods = `{"replicas": 2, "template": {"spec": {"containers": [{"name": "a", "args": ["x"], "env": [{"name": "A"}, {"name": "A"}], "ports": [{"containerPort": 1}]}]}}}`
	f.Add(pods, pods, pods)
	f.Add(pods, strings.Replace(pods, `{"name": "A"}`, "null", 1), `{"template": {"spec": {"containers": [1, [], {"name": {}}]}}}`)
	f.Add(pods, `{"replicas": [], "template": []}`, "null")
	f.Fuzz(func(t *testing.T, liveSpec, wantedSpec, lastSpec string) {
		const frame = `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"annotations": {}}, "spec": %s}`
		var live, body manifest.Live
		if json.Valid([]byte(liveSpec)) && json.Valid([]byte(wantedSpec)) {
			require.NoError(t, manifest.Decode(fmt.Appendf(nil, frame, liveSpec), &live))
			require.NoError(t, manifest.Decode(fmt.Appendf(nil, frame, wantedSpec), &body))
			live.Get("metadata", "annotations").(map[string]any)[manifest.LastAppliedKey] = fmt.Sprintf(frame, lastSpec)
			before := spell(live)
			for _, afresh := range []bool{false, true} {
				result := Merge(live, body, Options{Reset: afresh})
				result.Without(result.Yielding())
			}
			require.Equal(t, before, spell(live), "the live object was changed")
		}
	})
}
