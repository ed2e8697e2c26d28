package saas

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
)

func TestAReleaseIsAppliedOnceAndThenOnlyRead(t *testing.T) {
	s := newShop(t)
	s.push(strings.Replace(s.deployment(""), "spec: {", "spec: {minReadySeconds: 1, ", 1), configMap("c", 1))
	s.saasFile("shop", nil, s.target(0))
	require.Len(t, s.settle().writes(), 2)

	s.kube.Patch(t, s.path(0, "deployments/web")+"?fieldManager=some-operator", `{"spec": {"minReadySeconds": 9}}`)
	waiting := s.settle()
	assert.Contains(t, waiting.waits, "not ready")
	assert.Empty(t, waiting.writes())

	s.kube.Delete(t, s.path(0, "configmaps/c"))
	assert.Equal(t, []string{"create ConfigMap/c"}, s.settle().writes(), "what is gone could never become ready")

	s.rollOut(0)
	assert.Equal(t, []string{"update Deployment/web"}, s.done().writes(), "drift is repaired once it has finished")
}

func TestADeploymentConfigWithAnImageTriggerFinishes(t *testing.T) {
	s := newShop(t)
	s.kube.InstallCRD(t, "apps.openshift.io", "DeploymentConfig", "deploymentconfigs", true)
	s.push(`{apiVersion: apps.openshift.io/v1, kind: DeploymentConfig, metadata: {name: web}, spec: {replicas: 1,
  triggers: [{type: ImageChange, imageChangeParams: {automatic: true, containerNames: [c]}}], template: {spec: {containers: [{name: c, image: ' '}]}}}}`)
	s.saasFile("shop", []string{"managedResourceTypes: [DeploymentConfig]"}, s.target(0))
	require.Contains(t, s.settle().waits, "not ready")

	// Without a status subresource, each write raises the generation.
	path := "/apis/apps.openshift.io/v1/namespaces/" + s.namespaces[0] + "/deploymentconfigs/web"
	s.kube.Patch(t, path+"?fieldManager=openshift-controller-manager", `{"spec": {"template": {"spec": {"containers": [{"name": "c", "image": "resolved"}]}}},
  "status": {"observedGeneration": 2, "replicas": 1, "readyReplicas": 1, "updatedReplicas": 1}}`)
	s.done()
	s.done()
	assert.EqualValues(t, 2, manifest.Live(s.kube.Get(t, path)).Int("metadata", "generation"))
}

// deployChart deploys ConfigMaps a and b, and a Secret with a secret parameter.
func (s *shop) deployChart() {
	s.site.Configure("[app.db]\npassword = 'first password'")
	s.Configure()
	s.git.Push("acme/shop", "main", map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/all.yaml": configMap("a", "{{ .Capabilities.KubeVersion }}") + "\n---\n" + configMap("b", 1) +
			"\n---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: '{{ .Values.PASSWORD }}'}}",
	})
	s.template = "url: '" + s.git.URL + "/acme/shop', path: /chart, provider: helm, secretParameters: [{name: PASSWORD, secret: {path: app/db, field: password}}]"
	s.saasFile("shop", []string{"allowedSecretParameterPaths: [app]"}, s.target(0))
	require.Len(s.t, s.done().writes(), 3)
}

// renderedOtherwise leaves ConfigMap a as another version of Helm would have.
func (s *shop) renderedOtherwise() {
	last := strings.Replace(s.get(0, "configmaps/a").Annotation(manifest.LastAppliedKey), "v1.34.0", "v1.37.0", 1)
	annotations, err := json.Marshal(map[string]string{manifest.LastAppliedKey: last, manifest.HashKey: "other"})
	require.NoError(s.t, err)
	s.kube.Patch(s.t, s.path(0, "configmaps/a")+"?fieldManager="+merge.KubectlManager, fmt.Sprintf(`{"metadata": {"annotations": %s}, "data": {"value": "v1.37.0"}}`, annotations))
}

func TestAChartThatNowRendersDifferentlyIsReportedUntilItIsWritten(t *testing.T) {
	for name, write := range map[string]func(*shop){
		"by a rewrite": func(s *shop) { s.Env.Rewrite = true },
		"by a release": func(s *shop) { s.git.Push("acme/shop", "main", map[string]string{"README": "more"}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.Options = []string{"openshift-saas-deploy.poll-interval=1ms"}
			s.deployChart()
			s.renderedOtherwise()
			o := s.done()
			assert.Empty(t, o.writes())
			assert.Contains(t, fmt.Sprint(o.Notes), "ConfigMap/a: the chart now renders it differently")

			s.kube.Delete(t, s.path(0, "configmaps/b"))
			s.site.Edit("../config.toml", "first password", "second password")
			s.Configure()
			assert.ElementsMatch(t, []string{"create ConfigMap/b", "update Secret/db"}, s.done().writes(), "drift and secrets do not wait")

			write(s)
			o = s.done()
			assert.Equal(t, []string{"update ConfigMap/a"}, o.writes())
			assert.Empty(t, o.Notes)
			assert.Equal(t, "v1.34.0", s.value(0, "a"))
		})
	}
}
