package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// withControllers puts in east's place a cluster of the test's own, on which the named controllers run.
func (w *world) withControllers(name, controllers string) {
	testenv.Program(w.t, "kube-controller-manager")
	w.east = w.addCluster(name, testenv.Cluster(w.t))
	manager, err := localcluster.StartProgram(w.t.TempDir(), "kube-controller-manager", "--kubeconfig", w.east.Kubeconfig,
		"--secure-port=0", "--leader-elect=false", "--horizontal-pod-autoscaler-sync-period=1s", "--controllers="+controllers)
	require.NoError(w.t, err)
	w.t.Cleanup(manager.Kill)
}

// startPods plays the kubelet.
func (c *cluster) startPods(namespace string) {
	pods := "/api/v1/namespaces/" + namespace + "/pods/"
	for _, pod := range c.get(pods).Items("items") {
		if pod.String("status", "phase") != "Running" {
			c.Patch(c.t, pods+pod.Name()+"/status", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`)
		}
	}
}

func TestAnAutoscaledDeploySucceedsAndKeepsItsReplicas(t *testing.T) {
	p := newPipeline(t)
	p.withControllers("east", "deployment,replicaset,horizontalpodautoscaling")
	p.vault.Put(t, "clusters/east/bot", map[string]any{"server": p.east.proxy.URL, "token": testenv.BotToken})
	p.Remove("data/namespaces/west/" + p.ns + ".yml")
	p.build(p.git.Push("acme/shop", "main", map[string]string{"template.yml": `{kind: Template, parameters: [{name: IMAGE_TAG}], objects: [
  {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {a: b}}, ` + p.pod("") + `}},
  {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
    spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: 4, maxReplicas: 9}}]}`}))
	p.saasFile("", "managedResourceTypes: [Deployment, HorizontalPodAutoscaler]")
	web := func() manifest.Live { return p.east.get(p.apps("deployments", "web")) }

	up := p.up(p.options()...)
	testenv.Eventually(t, "the autoscaler's pods", func() bool { return web().Int("status", "replicas") == 4 })
	p.resync(up)
	p.east.startPods(p.ns)
	up.verdict(0, up.status().Bundle.Commit)
	p.resync(up)

	assert.EqualValues(t, 4, web().Int("spec", "replicas"))
	assert.EqualValues(t, 2, web().Int("metadata", "generation"), "only the autoscaler has changed it")
	assert.NotContains(t, fmt.Sprint(p.east.proxy.Writes()), "deployments/web")
	assert.Equal(t, 1, p.said("Success"))
}
