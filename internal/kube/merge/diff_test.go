package merge

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
)

var testStamp = manifest.Stamp{Integration: "openshift_resources", Version: "1.9.3"}

func plain(t testing.TB, value any) manifest.Live {
	t.Helper()
	object, err := py.Plain(value)
	require.NoError(t, err)
	return object.(map[string]any)
}

func parse(t testing.TB, text string) manifest.Live {
	t.Helper()
	body, err := manifest.ParseBody([]byte(text))
	require.NoError(t, err)
	return plain(t, body)
}

func paths(differences Differences) string {
	var all []string
	for _, d := range differences {
		all = append(all, d.Path.String())
	}
	return strings.Join(all, " ")
}

// served.json pairs manifests, as sent by kubectl apply, with what a real
// kube-apiserver then served.
func TestOnlyDroppedFieldsDifferAfterAnApply(t *testing.T) {
	text, err := os.ReadFile("testdata/served.json")
	require.NoError(t, err)
	pairs, err := py.ParseJSON(text)
	require.NoError(t, err)
	require.NotEmpty(t, pairs)
	// The version in which each was read has no such field. That must show.
	dropped := map[string]string{"ConfigMap": "type", "RoleBinding": "userNames", "HorizontalPodAutoscaler": "spec.targetCPUUtilizationPercentage"}
	for _, pair := range pairs.([]any) {
		sent, served := plain(t, py.At(pair, "sent")), plain(t, py.At(pair, "served"))
		result := Merge(served, sent, Options{})
		assert.Equal(t, dropped[sent.Kind()], paths(result.Differences.Of(Drift, Removed)), sent.Kind())
	}
}

func TestDiff(t *testing.T) {
	of := func(apiVersion, kind, body string) string {
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: x}, " + body + "}"
	}
	var (
		configMap = of("v1", "ConfigMap", "data: {%s}")
		labels    = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: x, labels: {%s}}}"
		spec      = of("apps/v1", "Deployment", "spec: {%s}")
		pod       = of("v1", "Pod", "spec: {%s}")
		container = of("v1", "Pod", "spec: {containers: [{%s}]}")
		port      = of("v1", "Service", "spec: {ports: [{%s}]}")
		custom    = of("example.com/v1", "Widget", "spec: {%s}")
		operator  = of("operator.openshift.io/v1", "Console", "spec: {%s}")
		route     = of("route.openshift.io/v1", "Route", "spec: {%s}")
		config    = of("apps.openshift.io/v1", "DeploymentConfig", "spec: {%s}")
	)
	for _, c := range []struct{ frame, want, live, paths string }{
		// Zeros that mean something.
		{configMap, `a.b: ""`, ``, `data["a.b"]`},
		{configMap, `protocol: ""`, `protocol: TCP`, `data.protocol`},
		{labels, `l: ""`, ``, `metadata.labels.l`},
		{spec, `replicas: 0`, ``, `spec.replicas`},
		{spec, `replicas: 0`, `replicas: 1`, `spec.replicas`},
		{pod, `automountServiceAccountToken: false`, ``, `spec.automountServiceAccountToken`},
		{pod, `securityContext: {runAsUser: 0}`, `securityContext: {}`, `spec.securityContext.runAsUser`},
		{pod, `volumes: [{emptyDir: {}}]`, `volumes: [{hostPath: {path: /}}]`, `spec.volumes[0].emptyDir`},
		{pod, `nodeSelector: {infra: ""}`, ``, `spec.nodeSelector`},
		{custom, `a: false, b: 0, c: "", d: [], e: {}, f: null`, ``, `spec.a spec.b spec.c spec.d spec.e`},
		{operator, `a: false`, ``, `spec.a`},

		// Unset fields: a default is no drift, another value is.
		{pod, `hostNetwork: false`, `hostNetwork: true`, `spec.hostNetwork`},
		{pod, `nodeSelector: null`, `nodeSelector: {a: b}`, `spec.nodeSelector.a`},
		{spec, `replicas: null`, `replicas: 0`, `spec.replicas`},
		{spec, `strategy: null`, `strategy: {type: Recreate}`, `spec.strategy.type`},
		{container, `imagePullPolicy: ""`, `imagePullPolicy: Never`, `spec.containers[0].imagePullPolicy`},
		{container, `env: [{value: null}]`, `env: [{value: x}]`, `spec.containers[0].env[0].value`},
		{container, `resources: {limits: {cpu: null}}`, `resources: {limits: {cpu: "0"}}`, ``},
		{port, `port: 80, targetPort: 0`, `port: 80, targetPort: 81`, `spec.ports[0].targetPort`},
		{custom, `env: [{value: ""}]`, `env: [{}]`, ``},
		{custom, `a: null`, `a: 0`, `spec.a`},

		// OpenShift's own kinds.
		{route, `host: "", path: "", alternateBackends: [], wildcardPolicy: ""`, `host: h, wildcardPolicy: None`, ``},
		{route, `to: {weight: null}`, `to: {weight: 100}`, ``},
		{route, `to: {weight: 0}`, `to: {weight: 100}`, `spec.to.weight`},
		{route, `path: /a`, ``, `spec.path`},
		{config, `paused: false, template: {spec: {dnsPolicy: "", hostPID: false}}`, `template: {spec: {dnsPolicy: ClusterFirst}}`, ``},
		{config, `selector: {a: ""}, template: {spec: {enableServiceLinks: false}}`, `selector: {}, template: {spec: {}}`,
			`spec.selector.a spec.template.spec.enableServiceLinks`},

		// Quantities, and what only looks like one.
		{pod, `overhead: {cpu: 0.25}`, `overhead: {cpu: 250m}`, ``},
		{container, `resources: {limits: {memory: 1G}}`, `resources: {limits: {memory: 1Gi}}`, `spec.containers[0].resources.limits.memory`},
		{container, `resources: {limits: {cpu: 1e999999999}}`, `resources: {limits: {cpu: "1"}}`, `spec.containers[0].resources.limits.cpu`},
		{container, `env: [{value: 1024Mi}]`, `env: [{value: 1Gi}]`, `spec.containers[0].env[0].value`},
		{configMap, `cpu: 1000m`, `cpu: "1"`, `data.cpu`},
		{labels, `memory: 1024Mi`, `memory: 1Gi`, `metadata.labels.memory`},
		{custom, `limits: {cpu: 0.5, memory: 1024Mi, users: 1000}`, `limits: {cpu: 500m, memory: 1Gi, users: 1k}`, `spec.limits.users`},
		{port, `targetPort: 80`, `targetPort: "80"`, `spec.ports[0].targetPort`},
		{custom, `a: 9007199254740993`, `a: 9007199254740992`, `spec.a`},

		// Lists.
		{custom, `l: [a, 1.0]`, `l: [z, 1, a]`, `spec.l`},
		{custom, `l: [a, 1.0]`, `l: [a, 1]`, ``},
		{custom, `l: [a, a]`, `l: [a, b]`, `spec.l[1]`},
		{custom, `l: [{a: 1}, {b: 2}]`, `l: [{a: 2}]`, `spec.l`},
		{custom, `l: [[a]], m: {a: 1}, s: x`, `l: [a], m: [1], s: {}`, `spec.l[0] spec.m spec.s`},
	} {
		t.Run(c.want+" against "+c.live, func(t *testing.T) {
			result := Merge(parse(t, fmt.Sprintf(c.frame, c.live)), parse(t, fmt.Sprintf(c.frame, c.want)), Options{})
			assert.Equal(t, c.paths, paths(result.Differences.Of(Drift)))
		})
	}
}

func BenchmarkParseAndCompare(b *testing.B) {
	const text = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: quay.io/app/web:1.2.3
        env: [{name: A, value: "1"}, {name: B, value: b}]
        resources: {limits: {cpu: 500m, memory: 1Gi}}
`
	current := parse(b, text)
	for b.Loop() {
		require.True(b, Satisfies(current, parse(b, text)))
	}
}
