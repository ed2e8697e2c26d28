package saas

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
)

func TestReadinessOfEachKind(t *testing.T) {
	type stage struct{ status, lacks string }
	replicas := []stage{
		{`{"replicas": 2, "readyReplicas": 2, "updatedReplicas": 2}`, "its controller has not seen the change yet"},
		{`{"observedGeneration": 1, "updatedReplicas": 1}`, "2 replicas wanted: 2 exist, 1 are updated, 2 are ready"},
		{`{"replicas": 3, "updatedReplicas": 2}`, "2 replicas wanted: 3 exist, 2 are updated, 2 are ready"},
		{`{"replicas": 2}`, ""},
	}
	for _, c := range []struct {
		kind, group, spec string
		stages            []stage
	}{
		{"StatefulSet", "apps", "replicas: 2, serviceName: a, selector: {matchLabels: {a: b}}, ", replicas},
		{"DeploymentConfig", "apps.openshift.io", "replicas: 2, ", replicas},
		{"Subscription", "operators.coreos.com", "", []stage{{`{"state": "UpgradePending"}`, "its state is UpgradePending"}, {`{"state": "AtLatestKnown"}`, ""}}},
		{"ClowdApp", "cloud.redhat.com", "", []stage{
			{`{"ready": false}`, "0 of 0 deployments are ready"},
			{`{"deployments": {"managedDeployments": 2, "readyDeployments": 1}}`, "1 of 2 deployments are ready"},
			{`{"deployments": {"readyDeployments": 2}}`, ""},
		}},
		{invocation, "cloud.redhat.com", "", []stage{
			{`{"completed": false, "jobMap": {"a": "Invoked"}}`, "it is running"}, {`{"completed": true, "jobMap": {"a": "Complete"}}`, ""},
		}},
	} {
		t.Run(c.kind, func(t *testing.T) {
			s := newShop(t)
			path := s.deployKind(c.kind, c.group, c.spec)
			assert.Contains(t, s.settle().waits, "not ready: "+c.kind+"/web (")
			if c.group == "apps" {
				path += "/status"
			}
			for _, stage := range c.stages {
				s.kube.Patch(t, path, `{"status": `+stage.status+`}`)
				// These definitions have no status subresource, so that a patch counts as a change.
				if live := s.kube.Get(t, path); c.kind == "DeploymentConfig" && stage != replicas[0] {
					s.observe(path, live)
				}
				o := s.settle()
				require.NoError(t, o.Err)
				assert.Empty(t, o.writes())
				assert.Contains(t, cmp.Or(o.waits, "()"), "("+stage.lacks+")")
			}
		})
	}
}

func TestAStatusWithoutAGenerationIsNotBelievedAtOnce(t *testing.T) {
	s := newShop(t)
	path := s.deployKind("ClowdApp", "cloud.redhat.com", "")
	s.settle()
	s.kube.Patch(t, path, `{"status": {"deployments": {"managedDeployments": 1, "readyDeployments": 1}}}`)
	s.done()
	s.deployKind("ClowdApp", "cloud.redhat.com", "")
	assert.Contains(t, s.settle().waits, "its status may be from before the change")
	s.done()
}

func TestAFailedClowdJobInvocationFailsTheDeploy(t *testing.T) {
	s := newShop(t)
	path := s.deployKind(invocation, "cloud.redhat.com", "")
	s.settle()
	s.kube.Patch(t, path, `{"status": {"completed": false, "jobMap": {"a": "Invoked", "b": "Failed"}}}`)
	assert.NoError(t, s.settle().Err)
	s.kube.Patch(t, path, `{"status": {"completed": true, "jobMap": {"a": "Complete"}}}`)
	assert.ErrorContains(t, s.settle().Err, "the deploy has failed: east/"+s.namespaces[0]+": ClowdJobInvocation/web: it failed: its Job b failed")
	s.Replay(stage)
	assert.Equal(t, []string{"rerun ClowdJobInvocation/web", "create ClowdJobInvocation/web"}, s.settle().Did)
}

// deployKind declares a deploy of one object, and returns its path.
func (s *shop) deployKind(kind, group, spec string) string {
	plural := strings.ToLower(kind) + "s"
	if group != "apps" {
		s.kube.InstallCRD(s.t, group, kind, plural, true)
	}
	s.push("{apiVersion: " + group + "/v1, kind: " + kind + ", metadata: {name: web}, spec: {" + spec + s.pod("") + "}}")
	s.saasFile("shop", []string{"managedResourceTypes: [" + kind + "." + group + "]"}, s.target(0))
	return "/apis/" + group + "/v1/namespaces/" + s.namespaces[0] + "/" + plural + "/web"
}

// observe makes observedGeneration current, counting its own patch.
func (s *shop) observe(path string, live manifest.Live) {
	s.kube.Patch(s.t, path, fmt.Sprintf(`{"status": {"observedGeneration": %d}}`, live.Int("metadata", "generation")+1))
}
