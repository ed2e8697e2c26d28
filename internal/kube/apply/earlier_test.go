package apply_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/apply"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

func TestWhatAnEarlierApplyLeftWrongIsReportedUntilItIsWritten(t *testing.T) {
	t.Parallel()
	const info, debug = "{name: LEVEL, value: info}", "{name: LEVEL, value: debug}"
	writers := map[string]func(*apply.Set){
		"by a rewrite": func(set *apply.Set) { set.Rewrite = true },
		"by a commit":  func(set *apply.Set) { annotated(set.Objects[0], "next") },
	}
	for name, c := range map[string]struct{ first, second, wrongAt string }{
		"a port":          {ports(tcp53), ports(tcp53, udp53), "spec.ports["},
		"an override":     {env(info, "{name: A}"), env(info, "{name: A}", debug), "spec.template.spec.containers[name=main].env"},
		"policyTypes":     {policy("ingress: [{}]"), policy("egress: [{}]"), "spec.policyTypes"},
		"serviceAccount":  {pod("serviceAccountName: runner"), pod(""), "spec.template.spec.serviceAccountName"},
		"its old name":    {pod("serviceAccount: a"), pod("serviceAccount: b"), "spec.template.spec.serviceAccountName"},
		"imagePullPolicy": {container("image: web"), container(""), "spec.template.spec.containers[name=main].imagePullPolicy"},
		"headless":        {service(http80 + ", clusterIP: None"), service(http80), "spec.clusterIP"},
		"an API version":  {autoscaler("v1", "targetCPUUtilizationPercentage: 60"), autoscaler("v2", ""), "spec.metrics"},
	} {
		for how, write := range writers {
			t.Run(name+" "+how, func(t *testing.T) {
				r := newRig(t)
				r.kubectlApply(c.first)
				r.kubectlApply(c.second)
				reported := r.declare(c.second).done()
				require.Empty(t, reported.writes())
				require.Contains(t, reported.notes, "an earlier apply has left it wrong at "+c.wrongAt)
				again := r.pass()
				assert.Equal(t, reported.notes, again.notes)
				assert.Len(t, again.requests, 1, "the server is not asked twice")

				r.configure = write
				written := r.done()
				assert.Len(t, written.did, 1)
				assert.NotContains(t, written.notes, "left it wrong")
				r.configure = nil
				r.done()
				r.requireFresh(c.second)
			})
		}
	}
}

func TestARepairOrARestartLeavesWhatIsWrongAsItIs(t *testing.T) {
	r := newRig(t)
	declared := func(more string) string {
		return workload("Deployment", "replicas: 2", "", "env: [{name: A, value: a}, {name: B}"+more+"]")
	}
	r.kubectlApply(declared(""))
	r.kubectlApply(declared(", {name: A, value: b}"))
	r.declare(declared(", {name: A, value: b}"))
	for _, e := range []edit{
		byHand("{spec: {replicas: 5}}"),
		{"kubectl-rollout", "{spec: {template: {metadata: {annotations: {" + manifest.RestartedAtKey + ": '2026-01-01T00:00:00Z'}}}}}"},
	} {
		r.edit(r.path(r.texts[0]), e)
		pods := r.live(r.texts[0]).Get("spec", "template")
		repaired := r.done()
		assert.Len(t, repaired.did, 1)
		assert.Contains(t, repaired.notes, "left it wrong")
		assert.Equal(t, pods, r.live(r.texts[0]).Get("spec", "template"))
	}
}

func TestAHeadlessServiceIsNotRecreatedAtTakeOver(t *testing.T) {
	r := newRig(t)
	r.kubectlApply(service(http80 + ", type: ClusterIP, clusterIP: None"))
	o := r.declare(service(http80 + ", type: ClusterIP")).done() // The hash is the same.
	assert.Empty(t, o.writes())
	assert.Contains(t, o.notes, "left it wrong at spec.clusterIP")
}

func TestWhatKubectlAppliedRightIsQuietAndCostsNoDryRun(t *testing.T) {
	r := newRig(t)
	r.declare(
		workload("Deployment", "", "volumes: [{name: a, secret: {secretName: a}}, {name: b, hostPath: {path: /}}]",
			"ports: [{containerPort: 80}], livenessProbe: {httpGet: {port: 80}}, env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"),
		workload("StatefulSet", "volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]", "", ""),
		workload("DaemonSet", "", "", ""),
		of("batch/v1", "CronJob", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}"),
		of("batch/v1", "Job", "spec: {template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}"),
		of("v1", "LimitRange", "spec: {limits: [{type: Container, max: {cpu: '1'}, min: {memory: 1Mi}}]}"),
		of("v1", "Secret", "stringData: {a: b}"),
		service("type: LoadBalancer, sessionAffinity: ClientIP, ports: ["+tcp53+", "+udp53+"]"),
		policy("egress: [{ports: [{port: 53}]}]"),
		binding("view", "subjects: [{kind: User, name: ann}]"),
		autoscaler("v2", ""),
	)
	for _, text := range r.texts {
		r.kubectlApply(text)
	}
	o := r.done()
	assert.Empty(t, o.notes)
	assert.Len(t, o.requests, len(r.texts), "one list of each kind: %v", o.requests)

	t.Log("a commit writes each in place, and kubectl finds nothing to change after it")
	r.configure = func(set *apply.Set) {
		for _, o := range set.Objects {
			annotated(o, "next")
		}
	}
	assert.NotContains(t, r.done().writes(), "DELETE jobs/web")
	r.configure = nil
	r.done()
	for _, text := range r.texts {
		before := testenv.Essence(t, r.live(text))
		r.kubectlApply(text)
		assert.Equal(t, before, testenv.Essence(t, r.live(text)))
	}
}
