package apply_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
)

const (
	tcp53, udp53 = "{name: tcp, port: 53}", "{name: udp, port: 53, protocol: UDP}"
	http80       = "ports: [{name: http, port: 80}]"
	hardSpread   = "{topologyKey: zone, maxSkew: 3, whenUnsatisfiable: DoNotSchedule}"
	softSpread   = "{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}"
	fromSecret   = "valueFrom: {secretKeyRef: {name: login, key: url}}"
)

func ports(items ...string) string { return service("ports: [" + strings.Join(items, ", ") + "]") }

func env(items ...string) string { return container("env: [" + strings.Join(items, ", ") + "]") }

func TestItemsThatShareAMergeKeyLandInOneWrite(t *testing.T) {
	t.Parallel()
	const info, debug, region = "{name: LEVEL, value: info}", "{name: LEVEL, value: debug}", "{name: REGION, value: north}"
	for name, commits := range map[string][]string{
		"UDP comes and goes":      {ports(tcp53), ports(tcp53, udp53), ports(tcp53)},
		"TCP goes":                {ports(tcp53, udp53), ports(udp53)},
		"the pair swaps":          {ports(tcp53, udp53), ports(udp53, tcp53)},
		"both get a new target":   {ports(udp53, tcp53), strings.ReplaceAll(ports(udp53, tcp53), "53", "53, targetPort: 5353")},
		"container ports":         {container("ports: [{containerPort: 53}]"), container("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]")},
		"an override is appended": {env(info, region), env(info, region, debug), env(debug, region)},
		"a duplicate goes":        {env(info, region, info), env(info, region)},
		"a literal twin goes":     {env(info, "{name: LEVEL, "+fromSecret+"}"), env("{name: LEVEL, " + fromSecret + "}")},
		"variables swap":          {env(info, region), env(region, info)},
		"spread constraints":      {pod("topologySpreadConstraints: [" + hardSpread + "]"), pod("topologySpreadConstraints: [" + hardSpread + ", " + softSpread + "]")},
		"host aliases":            {pod("hostAliases: [{ip: 10.0.0.1, hostnames: [a]}]"), pod("hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			for _, text := range commits {
				assert.Len(t, r.declare(text).done().writes(), 1)
				r.requireFresh(text)
			}
		})
	}
}

func TestDefaultsGoWithTheirCause(t *testing.T) {
	const cpu = "metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}], behavior: {scaleDown: {stabilizationWindowSeconds: 9}}"
	runHistories(t, map[string]history{
		"policyTypes":               {policy("ingress: [{}]"), policy("ingress: [{}], egress: [{}]"), policy("ingress: [{}]")},
		"serviceAccount":            {pod("serviceAccountName: runner"), pod(""), pod("serviceAccount: old"), pod("serviceAccountName: ''")},
		"headless":                  {service(http80 + ", clusterIP: None"), service(http80), service(http80 + ", clusterIP: None")},
		"headless, typed":           {service(http80 + ", type: ClusterIP, clusterIP: None"), service(http80 + ", type: ClusterIP")},
		"a headless one's selector": {of("v1", "Service", "spec: {clusterIP: None}"), service("clusterIP: None"), of("v1", "Service", "spec: {clusterIP: None}")},
		"imagePullPolicy":           {container("image: 'web:latest'"), container(""), container("image: web")},
		"rollingUpdate":             {deployment(""), deployment("strategy: {type: Recreate}"), deployment("")},
		"OnDelete":                  {workload("StatefulSet", "", "", ""), workload("StatefulSet", "updateStrategy: {type: OnDelete}", "", ""), workload("StatefulSet", "", "", "")},
		"replicas":                  {deployment("replicas: 6"), deployment("")},
		"Service types": {
			service(http80 + ", type: NodePort"), service(http80), service(http80 + ", type: LoadBalancer, externalTrafficPolicy: Local"),
			of("v1", "Service", "spec: {type: ExternalName, externalName: db.example.com}"), service(http80 + ", sessionAffinity: ClientIP"), service(http80),
		},
		"node ports":           {service(http80 + ", type: LoadBalancer"), service(http80 + ", type: LoadBalancer, allocateLoadBalancerNodePorts: false")},
		"a newer API version":  {autoscaler("v1", "targetCPUUtilizationPercentage: 60"), autoscaler("v2", "")},
		"an older API version": {autoscaler("v2", cpu), autoscaler("v1", "targetCPUUtilizationPercentage: 60")},
	})
}

func TestRemovalsLand(t *testing.T) {
	large := "big: " + strings.Repeat("x", 300_000)
	runHistories(t, map[string]history{
		"a subject's namespace": {
			binding("view", "subjects: [{kind: ServiceAccount, name: ci, namespace: one}]"), binding("view", "subjects: [{kind: ServiceAccount, name: ci}]"),
		},
		"the last subject":    {binding("view", "subjects: [{kind: User, name: ann}]"), binding("view", "")},
		"the last rule":       {role("rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"), role("rules: null")},
		"an account's secret": {of("v1", "ServiceAccount", "secrets: [{name: a}, {name: b}], imagePullSecrets: [{name: c}]"), of("v1", "ServiceAccount", "secrets: [{name: a}]")},
		"session affinity":    {service(http80 + ", sessionAffinity: None"), service(http80)},
		"stringData":          {of("v1", "Secret", "stringData: {a: '1', b: '2'}"), of("v1", "Secret", "stringData: {a: '1'}"), of("v1", "Secret", "data: {c: Mg==}")},
		"a selector's key":    {of("v1", "Service", "spec: {selector: {a: b, c: d}, "+http80+"}"), of("v1", "Service", "spec: {selector: {a: b}, "+http80+"}")},
		"a finalizer":         {configMap("metadata: {name: web, finalizers: [example.com/a]}"), configMap("")},
		"large, then small":   {configMap("data: {a: '1', b: '1'}"), configMap("data: {b: '1', " + large + "}"), configMap("data: {a: '3'}")},
		"large throughout":    {configMap("metadata: {name: web, labels: {a: b}}, data: {a: '1', " + large + "}"), configMap("data: {" + large + "}")},
		"an edited value":     {configMap("data: {a: '1', b: '1'}"), byHand("{data: {b: '2'}}"), configMap("data: {a: '1'}")},
		"a replaced handler": {
			container("readinessProbe: {httpGet: {port: 80}}"), byHand(replace(mainContainer+"/readinessProbe", "{tcpSocket: {port: 80}}")), container(""),
		},
	})
}

func TestOthersLabelsAndFinalizersSurvive(t *testing.T) {
	t.Parallel()
	large := "data: {big: " + strings.Repeat("x", 300_000) + "}"
	const own = "metadata: {name: web, labels: {a: b}, annotations: {a: b}, finalizers: [example.com/ours]}"
	for name, commits := range map[string][]string{
		"the blocks go":    {configMap(own), configMap("")},
		"they are null":    {configMap(own), configMap("metadata: {name: web, labels: null, annotations: {}, finalizers: []}")},
		"it is very large": {configMap(own), configMap(own + ", " + large), configMap(large), configMap("")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.declare(commits[0]).done()
			r.edit(r.path(commits[0]), byHand("{metadata: {labels: {theirs: '1'}, annotations: {theirs: '1'}}}"))
			r.edit(r.path(commits[0]), byController(set("/metadata/finalizers/-", "example.com/theirs")))
			for _, text := range commits[1:] {
				r.declare(text).done()
			}
			r.requireFresh(configMap("metadata: {name: web, labels: {theirs: '1'}, annotations: {theirs: '1'}, finalizers: [example.com/theirs]}"))
		})
	}
}

func TestRemovalsLandOnAnAdoptedObject(t *testing.T) {
	t.Parallel()
	large := "big: " + strings.Repeat("x", 300_000)
	for name, c := range map[string]struct{ creator, first, second string }{
		"a variable":        {"helm", env("{name: A}", "{name: B}"), env("{name: A}")},
		"a port":            {"argocd-controller", ports(tcp53, udp53), ports(tcp53)},
		"a label":           {"velero-server", configMap("metadata: {name: web, labels: {a: b}}, data: {a: b}"), configMap("")},
		"a large one's key": {"kubectl-create", configMap("data: {a: b, " + large + "}"), configMap("data: {" + large + "}")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Create(t, strings.TrimSuffix(r.path(c.first), "/web")+"?fieldManager="+c.creator, c.first)
			assert.Empty(t, r.declare(c.first).done().notes)
			r.declare(c.second).done()
			r.requireFresh(c.second)
		})
	}
}

func TestALastAppliedThatKubectlHasOverwrittenRemovesNothing(t *testing.T) {
	t.Parallel()
	job := of("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}")
	replace := func(r *rig) {
		r.Edit(r.t, r.path(r.texts[0]), "kubectl-replace", func(live manifest.Live) {
			metadata := live["metadata"].(map[string]any)
			metadata["finalizers"] = []any{"example.com/theirs"}
			exported, err := json.Marshal(live)
			require.NoError(r.t, err)
			metadata["annotations"].(map[string]any)[manifest.LastAppliedKey] = string(exported)
		})
	}
	applyOnTheServer := func(r *rig) {
		r.PatchAs(r.t, r.path(r.texts[0]), "kubectl", "application/apply-patch+yaml", configMap("data: {theirs: x}"))
	}
	for name, c := range map[string]struct {
		manifest string
		edit     func(*rig)
	}{"a replaced Job": {job, replace}, "a server-side apply": {configMap("data: {a: b}"), applyOnTheServer}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.declare(c.manifest).done()
			c.edit(r)
			assert.Empty(t, r.done().writes())
		})
	}
}

func TestWhatOthersLabelledOutlivesRecreating(t *testing.T) {
	r := newRig(t)
	r.declare(binding("edit", "")).done()
	r.edit(r.path(r.texts[0]), byHand("{metadata: {labels: {theirs: '1'}}}"))
	assert.Equal(t, []string{"update RoleBinding/web (recreated, as an immutable field changed)"}, r.declare(binding("view", "")).done().did)
	r.declare(binding("view", "subjects: [{kind: User, name: ann}]")).done()
	r.requireFresh(binding("view", "subjects: [{kind: User, name: ann}], metadata: {name: web, labels: {theirs: '1'}}"))
}

func TestAnObjectThatAFinalizerKeepsIsReportedUntilItIsGone(t *testing.T) {
	r := newRig(t)
	path := r.path(configMap(""))
	r.declare(configMap("")).done()
	r.edit(path, byController("{metadata: {finalizers: [example.com/hold]}}"))
	const note = "ConfigMap/web is being deleted, and is still there: it waits for the finalizer example.com/hold"
	assert.Equal(t, note, r.declare().done().notes)
	assert.Equal(t, note, r.done().notes)
	r.edit(path, byController("{metadata: {finalizers: null}}"))
	assert.Empty(t, r.done().notes)
}

func TestWhatKubectlAcceptsLands(t *testing.T) {
	runHistories(t, map[string]history{
		"a lone equals sign":   {configMap("data: {operator: =}")},
		"a trailing separator": {configMap("data: {a: b}") + "\n---\n"},
		"null labels":          {configMap("metadata: {name: web, labels: null}, data: null")},
		"no rules":             {role(""), role("rules: null"), role("rules: []")},
		"no subjects":          {binding("view", ""), binding("view", "subjects: null")},
		"a whole float":        {deployment("replicas: 2.0"), deployment("replicas: 3.0")},
		"an export": {
			configMap("metadata: {name: web, resourceVersion: '12', uid: 11111111-2222-3333-4444-555555555555, creationTimestamp: null}"),
			configMap("metadata: {name: web, resourceVersion: '13'}, data: {a: b}"),
		},
	})
}

func TestAValueOfTheWrongTypeIsNamedWithoutTheWholeObject(t *testing.T) {
	r := newRig(t)
	r.declare(deployment("")).done()
	err := r.declare(deployment("replicas: many")).pass().err
	require.ErrorContains(t, err, "spec.replicas")
	assert.NotContains(t, err.Error(), manifest.HashKey)
}
