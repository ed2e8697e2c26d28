package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

const onePod = "{containers: [{name: main, image: app}]}"

func (w *world) apps(plural, name string) string {
	return "/apis/apps/v1/namespaces/" + w.ns + "/" + plural + "/" + name
}

func TestWhatTheServerNormalisesIsQuietAndHandEditsAreRepaired(t *testing.T) {
	w := newWorld(t)
	w.east.InstallCRD(t, "quiet.example.com", "Trinket", "trinkets", true)
	w.Resources("east", w.ns, "Deployment, ResourceQuota, Trinket.quiet.example.com, ConfigMap",
		deployment("web", "web", "{automountServiceAccountToken: false, containers: [{name: main, image: app, tty: false, args: [], resources: {limits: {memory: 1024Mi, cpu: 2000m}}}]}"),
		"{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {limits.cpu: 2000m}}}",
		"{apiVersion: quiet.example.com/v1, kind: Trinket, metadata: {name: w}, spec: {ratio: 1.0, flag: false}}",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {l: ''}, resourceVersion: '7', unknownField: dropped}, data: {k: v}}")
	w.Write("data/limits.yml", "$schema: /openshift/limitrange-1.yml", "name: memory-only", "limits: [{type: Pod, max: {memory: 1024Mi}}]")
	w.append(w.ns, "limitRanges: {$ref: /limits.yml}")
	w.once(0)
	w.settled()

	core := "/api/v1/namespaces/" + w.ns
	for _, edit := range []struct{ path, patch string }{
		{w.apps("deployments", "web"), `{"spec": {"template": {"spec": {"automountServiceAccountToken": null}}}}`},
		{w.apps("deployments", "web"), `{"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app", "tty": true, "resources": {"limits": {"memory": "2Gi", "cpu": "2"}}}]}}}}`},
		{core + "/resourcequotas/q", `{"spec": {"hard": {"limits.cpu": "3"}}}`},
		{"/apis/quiet.example.com/v1/namespaces/" + w.ns + "/trinkets/w", `{"spec": {"flag": null, "ratio": 2}}`},
		{core + "/configmaps/c", `{"data": {"k": null, "renamed": "v"}, "metadata": {"labels": {"l": null}}}`},
		{core + "/limitranges/memory-only", `{"spec": {"limits": [{"type": "Pod", "max": {"memory": "9Gi"}}]}}`},
	} {
		before := w.east.get(edit.path)
		w.east.Patch(t, edit.path, edit.patch)
		assert.Len(t, w.once(0).Actions, 1, edit.patch)
		after := w.east.get(edit.path)
		assert.Equal(t, before["spec"], after["spec"], edit.patch)
		assert.Equal(t, before.Get("data", "k"), after.Get("data", "k"))
		assert.Equal(t, before.Get("metadata", "labels"), after.Get("metadata", "labels"))
	}
	w.settled()
}

func TestImmutableFieldsAreChangedByRecreating(t *testing.T) {
	w := newWorld(t)
	write := func(secretType, clusterIP, image, app string) {
		w.Resources("east", w.ns, "Secret, Service, Job.batch, Deployment",
			"{apiVersion: v1, kind: Secret, metadata: {name: x}, type: "+secretType+"}",
			"{apiVersion: v1, kind: Service, metadata: {name: x}, spec: {"+clusterIP+"ports: [{port: 80}]}}",
			"{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "+image+"}]}}}}",
			strings.Replace(deployment("x", app, onePod), "spec: {", "spec: {strategy: {type: Recreate}, ", 1))
	}
	write("Opaque", "", "one", "one")
	w.once(0)
	write("example.com/other", "clusterIP: None, ", "two", "two")
	summary := w.once(0)
	require.Len(t, summary.Actions, 4)
	for _, action := range summary.Actions {
		assert.Contains(t, action.Detail, "recreated", action.Kind)
	}
	assert.Equal(t, "two", w.east.get(w.apps("deployments", "x")).String("spec", "selector", "matchLabels", "app"))
	w.settled()

	uid := w.east.object(w.ns, "secrets", "x").UID()
	write("kubernetes.io/tls", "clusterIP: None, ", "two", "two")
	assert.Contains(t, failures(w.once(1)), "data[tls.crt]")
	assert.Equal(t, uid, w.east.object(w.ns, "secrets", "x").UID(), "the old one stays if the new one would be refused")
}

func TestWhatIsImmutableOnPurposeStays(t *testing.T) {
	w := newWorld(t)
	write := func(value string) {
		w.Resources("east", w.ns, "Secret, ConfigMap",
			"{apiVersion: v1, kind: Secret, metadata: {name: x}, immutable: true, stringData: {k: "+value+"}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, immutable: true, data: {k: "+value+"}}")
	}
	write("view")
	w.once(0)
	write("edit")
	assert.Equal(t, 2, strings.Count(failures(w.once(1)), "update "))
	for _, write := range w.east.proxy.Writes() {
		assert.NotEqual(t, http.MethodDelete, write.Method)
	}
}

func TestAnObjectTooLargeForLastApplied(t *testing.T) {
	w := newWorld(t)
	for _, value := range []string{"small", strings.Repeat("a", 300_000), strings.Repeat("b", 900_000)} {
		w.Resources("east", w.ns, "ConfigMap", configMap("grows", value), configMap("large", strings.Repeat("c", 300_000)))
		w.once(0)
		grown := w.east.object(w.ns, "configmaps", "grows")
		assert.True(t, value == grown.String("data", "value"))
		assert.Equal(t, value == "small", grown.Annotation(manifest.LastAppliedKey) != "")
		w.settled()
	}
}

func TestWorkloadsAreRecreatedAroundTheirPods(t *testing.T) {
	w := newWorld(t)
	w.withControllers("busy", "garbagecollector,deployment,replicaset")
	write := func(app, size string) {
		w.Resources("busy", w.ns, "Deployment, StatefulSet", deployment("web", app, onePod),
			`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: `+onePod+`},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: `+size+`}}}}]}}`)
	}
	write("old", "1Gi")
	up := w.up()
	first := func(path string) (o manifest.Live) {
		testenv.Eventually(t, path, func() bool {
			if items, _ := w.east.get(path)["items"].([]any); len(items) > 0 {
				o = items[0].(map[string]any)
			}
			return o != nil
		})
		return o
	}
	pod, oldSet := first("/api/v1/namespaces/"+w.ns+"/pods"), first(w.apps("replicasets", ""))
	w.east.Create(t, "/apis/storage.k8s.io/v1/storageclasses", "{metadata: {name: grows}, provisioner: example.com/disk, allowVolumeExpansion: true}")
	claims := "/api/v1/namespaces/" + w.ns + "/persistentvolumeclaims/"
	for _, name := range []string{"data-db-0", "data-db-backup"} {
		w.east.Create(t, claims, "{metadata: {name: "+name+"}, spec: {storageClassName: grows, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
		w.east.Patch(t, claims+name+"/status", `{"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}}`)
	}

	write("new", "2Gi")
	w.push(up)
	testenv.Eventually(t, "the new Deployment to own the old ReplicaSet", func() bool {
		web, owners := w.east.get(w.apps("deployments", "web")), w.east.get(w.apps("replicasets", oldSet.Name())).Owners()
		return web.String("spec", "selector", "matchLabels", "app") == "new" && len(owners) == 1 && owners[0].UID == web.UID()
	})
	assert.Equal(t, "new", w.east.get(w.apps("replicasets", oldSet.Name())).Label("app"))
	testenv.Eventually(t, "the new StatefulSet", func() bool {
		return strings.Contains(fmt.Sprint(w.east.get(w.apps("statefulsets", "db")).Get("spec", "volumeClaimTemplates")), "2Gi")
	})
	assert.Equal(t, "2Gi", w.east.get(claims+"data-db-0").String("spec", "resources", "requests", "storage"))
	assert.Equal(t, "1Gi", w.east.get(claims+"data-db-backup").String("spec", "resources", "requests", "storage"))
	assert.Equal(t, pod.UID(), w.east.object(w.ns, "pods", pod.Name()).UID(), "the old pod serves until a new one is ready")
	up.stop()

	t.Log("ReplicaSets have inherited the stamps, and are not pruned")
	w.Edit("data"+testsite.NamespaceFile("busy", w.ns), "StatefulSet]", "StatefulSet, ReplicaSet]")
	require.NotEmpty(t, w.east.get(w.apps("replicasets", oldSet.Name())).Annotation(manifest.HashKey))
	w.settled()
}

// runPod makes a Deployment, and a pod of it, as its controllers would.
func (w *world) runPod(name, pod string) {
	owner := func(kind string) string {
		return "ownerReferences: [{apiVersion: apps/v1, kind: " + kind + ", name: " + name + ", uid: x, controller: true}]"
	}
	w.east.Create(w.t, w.apps("deployments", ""), deployment(name, name, pod))
	w.east.Create(w.t, w.apps("replicasets", ""), strings.NewReplacer("Deployment", "ReplicaSet", "{name: "+name+"}", "{name: "+name+", "+owner("Deployment")+"}").Replace(deployment(name, name, pod)))
	w.east.Create(w.t, "/api/v1/namespaces/"+w.ns+"/pods", "{metadata: {name: "+name+", "+owner("ReplicaSet")+"}, spec: "+pod+"}")
}

func (w *world) restartedAt(name string) string {
	return w.east.get(w.apps("deployments", name)).String("spec", "template", "metadata", "annotations", manifest.RestartedAtKey)
}

func recycled(value int) string {
	return strings.Replace(configMap("settings", value), "name: settings", "name: settings, annotations: {qontract.recycle: 'true'}", 1)
}

func TestRecyclingRestartsOnlyTheUsers(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	w.runPod("volume", "{volumes: [{name: v, configMap: {name: settings}}], containers: [{name: c, image: i}]}")
	w.runPod("init", "{initContainers: [{name: i, image: i, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: value}}}]}], containers: [{name: c, image: i}]}")
	w.runPod("secret", "{containers: [{name: c, image: i, envFrom: [{secretRef: {name: settings}}]}]}")
	w.Resources("east", w.ns, "ConfigMap", recycled(1))
	assert.Equal(t, []string{"create ConfigMap/settings (restarts Deployment/init, Deployment/volume)"}, actions(w.once(0)))
	first := w.restartedAt("volume")
	assert.NotEmpty(t, first)
	assert.Empty(t, w.restartedAt("secret"))
	w.settled()
	w.Resources("east", w.ns, "ConfigMap", recycled(2))
	w.once(0)
	assert.Greater(t, w.restartedAt("volume"), first, "also within the same second")
}

func TestARefusedRestartDoesNotRepeatTheOthers(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	for _, name := range []string{"locked", "open"} {
		w.runPod(name, "{containers: [{name: c, image: i, envFrom: [{configMapRef: {name: settings}}]}]}")
	}
	w.Resources("east", w.ns, "ConfigMap", recycled(1))
	w.east.refuse(http.StatusForbidden, request("PATCH", "/deployments/locked"))
	assert.Contains(t, actions(w.once(1))[0], "unfinished")
	first := w.restartedAt("open")
	w.once(1)
	w.east.proxy.Intercept(nil)
	w.once(0)
	assert.Equal(t, []string{first, first}, []string{w.restartedAt("open"), w.restartedAt("locked")})
	w.settled()
}

func TestAServiceIsPutBackIfItsNewAddressIsTaken(t *testing.T) {
	w := newWorld(t)
	service := func(name, address string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {" + address + "ports: [{port: 80}]}}"
	}
	address := func(name string) string { return w.east.object(w.ns, "services", name).String("spec", "clusterIP") }
	w.Resources("east", w.ns, "Service", service("a", ""), service("b", ""))
	w.once(0)
	old := address("a")
	w.Resources("east", w.ns, "Service", service("a", "clusterIP: "+address("b")+", "), service("b", ""))
	assert.Contains(t, failures(w.once(1)), "already allocated")
	assert.Equal(t, old, address("a"))
}

func TestOrphansAndChildrenWithOurStampsAreNotPruned(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	w.east.Create(t, w.apps("replicasets", ""), "{"+stamped("orphan", "openshift_resources", "1.9.3", "labels: {pod-template-hash: x}")+
		", spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: "+onePod+"}}}")
	child := stamped("child", "openshift_resources", "1.9.3", "ownerReferences: [{apiVersion: v1, kind: Service, name: parent, uid: x}]")
	w.east.Create(t, "/api/v1/namespaces/"+w.ns+"/configmaps", strings.Replace(child, "annotations: {", "annotations: {"+manifest.LastAppliedKey+`: '{"kind": "Service", "metadata": {"name": "parent"}}', `, 1))
	w.Resources("east", w.ns, "ConfigMap, ReplicaSet", configMap("a", 1))
	assert.Equal(t, []string{"create ConfigMap/a"}, actions(w.once(0)))
}

func TestARestartSurvivesTheDeathOfItsWorker(t *testing.T) {
	w := newWorld(t)
	w.east.createNamespace(w.ns)
	w.runPod("web", "{containers: [{name: c, image: i, envFrom: [{configMapRef: {name: settings}}]}]}")
	w.Resources("east", w.ns, "ConfigMap", recycled(1))
	arrived, _ := w.east.hold(request("PATCH", "/deployments/"))
	up := w.up()
	<-arrived
	up.Kill()
	require.Equal(t, "1", w.east.value(w.ns, "settings"))
	require.Empty(t, w.restartedAt("web"))

	w.east.proxy.Intercept(nil)
	w.once(0) // With another queue: all that it needs to know is on the cluster.
	assert.NotEmpty(t, w.restartedAt("web"))
	w.settled()
}

func TestACRDAndItsResourcesInOneBundle(t *testing.T) {
	w := newWorld(t)
	group := w.ns + ".example.com"
	thing := "{apiVersion: " + group + "/v1, kind: Thing, metadata: {name: t}, spec: {known: a, unknown: b}}"
	w.Resources("east", w.ns+"z", "Thing."+group+", CustomResourceDefinition", thing, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.`+group+`},
  spec: {group: `+group+`, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {known: {type: string}}}}}}}]}}`)
	w.append(w.ns+"z", "managedResourceNames: [{resource: CustomResourceDefinition, resourceNames: [things."+group+"]}]")
	w.Resources("east", w.ns+"a", "Thing."+group, thing)
	w.once(0, "--slots", "1")
	for _, namespace := range []string{w.ns + "a", w.ns + "z"} {
		assert.NotNil(t, w.east.get("/apis/"+group+"/v1/namespaces/"+namespace+"/things/t"))
	}
	w.settled() // Though the schema drops a field.
}

func TestABrokenAggregatedAPIFailsOnlyItsOwnKinds(t *testing.T) {
	w := newWorld(t)
	group := w.ns + ".example.com"
	w.east.Create(t, "/apis/apiregistration.k8s.io/v1/apiservices", fmt.Sprintf(
		"{metadata: {name: v1.%s}, spec: {group: %[1]s, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: default, name: missing}}}", group))
	defer w.east.Delete(t, "/apis/apiregistration.k8s.io/v1/apiservices/v1."+group)
	testenv.Eventually(t, "the group in discovery", func() bool { return strings.Contains(fmt.Sprint(w.east.get("/apis")), group) })
	w.Resources("east", w.ns+"a", "ConfigMap", configMap("x", 1))
	w.Resources("east", w.ns+"b", "ConfigMap, Thing."+group, configMap("x", 1), "{apiVersion: "+group+"/v1, kind: Thing, metadata: {name: t}}")
	summary := w.once(1)
	require.Len(t, summary.Failed, 1)
	assert.Contains(t, summary.Failed[0].Text, group)
	assert.Equal(t, "1", w.east.value(w.ns+"a", "x"))
	assert.Equal(t, "1", w.east.value(w.ns+"b", "x"))
}

func TestTwoNamespacesDoNotFightOverAClusterScopedObject(t *testing.T) {
	w := newWorld(t)
	write := func(namespace, description, names string) {
		manifests := []string{configMap("x", 1)}
		if description != "" {
			manifests = append(manifests, "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: "+w.ns+"}, value: 1, description: "+description+"}")
		}
		w.Resources("east", w.ns+namespace, "ConfigMap, PriorityClass", manifests...)
		w.append(w.ns+namespace, "managedResourceNames: [{resource: PriorityClass, resourceNames: ["+names+"]}]")
	}
	for _, description := range []string{"same", "changed"} {
		write("a", description, w.ns)
		write("b", description, w.ns)
		w.once(0)
	}
	write("b", "other", w.ns)
	assert.Contains(t, failures(w.once(1)), "the namespace "+w.ns+"a lists it too")
	write("b", "", w.ns)
	write("c", "", "")
	assert.Len(t, w.once(0).Actions, 2, "only the new namespace and its ConfigMap")
	w.settled()
}
