package manifest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
)

var testStamp = Stamp{Integration: "openshift_resources", Version: "1.9.3"}

func load(text string) (*Object, error) {
	body, err := ParseBody([]byte(text))
	if err != nil {
		return nil, err
	}
	return New(body, "/source.yml")
}

func object(t testing.TB, text string) *Object {
	t.Helper()
	o, err := load(text)
	require.NoError(t, err)
	return o
}

func live(t testing.TB, text string) Live {
	t.Helper()
	body, err := ParseBody([]byte(text))
	require.NoError(t, err)
	l, err := plainObject(body)
	require.NoError(t, err)
	return l
}

func TestObjectAccessors(t *testing.T) {
	o := object(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: ns, annotations: {a: "true", b: true}}}`)
	assert.Equal(t, []string{"apps/v1", "apps", "Deployment", "web", "ns", "true", ""},
		[]string{o.APIVersion(), o.Group(), o.Kind(), o.Name(), o.Namespace(), o.Annotation("a"), o.Annotation("b")})
	assert.False(t, o.Sensitive)

	secret := object(t, `{apiVersion: v1, kind: Secret, metadata: {name: s}}`)
	assert.True(t, secret.Sensitive)
	assert.Empty(t, secret.Group())

	assert.Equal(t, "run", object(t, `{kind: PipelineRun, metadata: {generateName: run-}}`).Name())
	assert.Equal(t, "system:Ann", object(t, `{kind: ClusterRole, metadata: {name: "system:Ann"}}`).Name())
}

func TestErrorsNameTheFieldAndNoValue(t *testing.T) {
	const m = "metadata: {name: x}"
	for text, want := range map[string]string{
		"":                       "empty",
		"[hunter2]":              "must be a mapping",
		m:                        "kind must be",
		"kind: K":                "metadata.name must be",
		"kind: K\nmetadata: [a]": "metadata.name must be",
		"kind: K\nmetadata: {name: " + strings.Repeat("a", 254) + "}":               "DNS-1123 subdomain",
		"kind: K\nmetadata: {name: x, annotations: hunter2}":                        "metadata.annotations must be",
		"kind: K\nspec: {template: {spec: {containers: hunter2}}}\n" + m:            "containers must be a list",
		"kind: K\nspec: {template: {spec: {containers: [{image: hunter2}]}}}\n" + m: "containers[0].name",
		"kind: K\nspec: {a: [.nan]}\n" + m:                                          "spec.a[0]: a number that is not finite",
		"kind: K\nstatus: {at: 2031-01-31}\n" + m:                                   "status.at: a date",
		"kind: Role\nrules: [{verbs: [hunter2, on]}]\n" + m:                         "rules[0].verbs",
		"kind: RoleBinding\nsubjects: [hunter2]\n" + m:                              "subjects[0] must be",
		"kind: ServiceAccount\nimagePullSecrets: [{name: [hunter2]}]\n" + m:         "imagePullSecrets[0].name",
		"kind: K\nmetadata: {name: x, labels: hunter2}":                             "metadata.labels must be",
		"kind: Role\nrules: hunter2\n" + m:                                          "rules must be a list",
		"kind: ClusterRoleBinding\nroleRef: {apiGroup: [hunter2]}\n" + m:            "roleRef.apiGroup",
		"kind: Service\nspec: hunter2\n" + m:                                        "spec must be",
		"kind: K\n" + m + "\n---\n---\na: hunter2":                                  "line 4, column 1: a second document",
		"kind: Secret\nstringData: hunter2\n" + m:                                   "stringData must be",
	} {
		o, err := load(text)
		if err == nil {
			_, err = o.Stamped(testStamp, time.Now())
		}
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotContains(t, err.Error(), "source.yml")
	}
}

func TestWhatKubernetesAcceptsIsAccepted(t *testing.T) {
	const m = "\nmetadata: {name: x}\n"
	for text, want := range map[string]string{
		"kind: K" + m + "v: =":                                        `"v":"="`,
		"kind: K" + m + "v: [=, <<]":                                  `"v":["=","\u003c\u003c"]`,
		"kind: K" + m + "v: |\n  a\n---\n":                            `"v":"a\n"`,
		"kind: K" + m + "v: 1\r\n---\r\n# the end\r\n":                `"v":1`,
		"---\n# nothing\n---\nkind: K" + m + "v: 1\n...\n":            `"v":1`,
		"{\n\t\"kind\": \"K\",\n\t\"metadata\": {\"name\": \"x\"}\n}": `"kind":"K"`,
		"kind: K" + m + "v: [&a 1, *a, &a 2, *a]":                     `"v":[1,1,2,2]`,
		"kind: K" + m + "v: [http://h/?q]":                            `"v":["http://h/?q"]`,
		"kind: K\nmetadata: {name: x, labels: null}":                  `"labels":null`,
		"kind: K" + m + "spec:":                                       `"spec":null`,
		"kind: K" + m + "spec: {template: text}":                      `"template":"text"`,
		"kind: Role" + m:                                              `"kind":"Role"`,
		"kind: Role" + m + "rules:":                                   `"rules":null`,
		"kind: Role" + m + "rules: [{resources: null}]":               `"resources":null`,
		"kind: RoleBinding" + m:                                       `"kind":"RoleBinding"`,
		"kind: RoleBinding" + m + "roleRef: {apiGroup: null}":         `"apiGroup":null`,
		"kind: Route" + m:                                             `"kind":"Route"`,
		"kind: Service" + m:                                           `"kind":"Service"`,
		"kind: ServiceAccount" + m + "imagePullSecrets:":              `"imagePullSecrets":null`,
		"kind: ServiceAccount" + m + "imagePullSecrets: [{}]":         `"imagePullSecrets":[{}]`,
		"kind: Secret" + m + "data:\nstringData: {a: b}":              `"data":null`,
	} {
		stamped, err := object(t, text).Stamped(testStamp, time.Now())
		require.NoError(t, err, text)
		sent, err := json.Marshal(stamped)
		require.NoError(t, err)
		assert.Contains(t, string(sent), want, text)
	}
}

func TestStamped(t *testing.T) {
	o := object(t, `{apiVersion: v1, kind: Secret, metadata: {name: x, annotations: null}, type: Opaque, stringData: {k: v}}`)
	before := py.Repr(o.Body)
	hash, err := o.Hash()
	require.NoError(t, err)

	stamp := Stamp{"saas", "0.1.0", "file"}
	stamped, err := o.Stamped(stamp, time.Date(2031, 1, 2, 4, 4, 5, 6, time.FixedZone("", 3600)))
	require.NoError(t, err)
	sent, err := json.Marshal(stamped)
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "stringData": {"k": "v"},
		"metadata": {"name": "x", "annotations": {"qontract.integration": "saas", "qontract.integration_version": "0.1.0",
		"qontract.sha256sum": "`+hash+`", "qontract.update": "2031-01-02T03:04:05Z", "qontract.caller_name": "file"}}}`, string(sent))
	assert.Equal(t, before, py.Repr(o.Body))

	for caller, want := range map[string]bool{"file": true, "": true, "other": false} {
		stamp.Caller = caller
		unchanged, err := stamp.Bears(stamped, o)
		require.NoError(t, err)
		assert.Equal(t, want, unchanged, caller)
		assert.Equal(t, want, stamp.Owns(stamped), caller)
	}
}

func TestOwns(t *testing.T) {
	stamped := func(integration, version string, hash any) Live {
		return Live{"metadata": map[string]any{"annotations": map[string]any{IntegrationKey: integration, VersionKey: version, HashKey: hash}}}
	}
	for version, want := range map[string]bool{"1.0.0": true, "1.20.1-rc.1+b": true, "2.9.3": false, "v1.9.3": false, "1.9": false, "01.9.3": false, "": false} {
		assert.Equal(t, want, testStamp.Owns(stamped(testStamp.Integration, version, "h")), version)
	}
	assert.False(t, testStamp.Owns(stamped("openshift-resources", "1.9.3", "h")))
	assert.False(t, testStamp.Owns(stamped(testStamp.Integration, "1.9.3", nil)))
	assert.False(t, testStamp.Owns(nil))
}

func TestWithRestarts(t *testing.T) {
	current := live(t, `{kind: DaemonSet, spec: {template: {metadata: {annotations: {`+RestartedAtKey+`: then, other: x}}}}}`)
	o := object(t, `{kind: DaemonSet, metadata: {name: x}, spec: {template: {metadata: {annotations: null}}}}`)
	before := py.Repr(o.Body)

	restarted := o.WithRestarts(current)
	assert.Equal(t, "{'"+RestartedAtKey+"': 'then'}", py.Repr(py.At(restarted.Body, "spec", "template", "metadata", "annotations")))
	assert.Equal(t, o.Source, restarted.Source)
	assert.Equal(t, before, py.Repr(o.Body))
	assert.Same(t, restarted, restarted.WithRestarts(current))
	assert.Same(t, o, o.WithRestarts(nil))
}

func TestLiveAccessors(t *testing.T) {
	l := live(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ns, uid: u, resourceVersion: "7", labels: {a: b}, `+
		`deletionTimestamp: now, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: r, uid: o, controller: true}]}}`)
	assert.Equal(t, []string{"v1", "Pod", "p", "ns", "u", "7", "b", ""},
		[]string{l.APIVersion(), l.Kind(), l.Name(), l.Namespace(), l.UID(), l.ResourceVersion(), l.Label("a"), l.Annotation("a")})
	assert.True(t, l.Terminating())
	assert.Equal(t, []Owner{{"apps/v1", "ReplicaSet", "r", "o", true}}, l.Owners())
	assert.Nil(t, l.Get("kind", "below"))
	assert.False(t, Live(nil).Terminating())
}
