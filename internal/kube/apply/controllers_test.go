package apply_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

// annotated is the object after a commit that changes nothing else.
func annotated(o *manifest.Object, value string) *manifest.Object {
	py.At(o.Body, "metadata").(*py.Dict).Set("annotations", py.DictOf("commit", value))
	return o
}

func TestWhoseReplicasCount(t *testing.T) {
	t.Parallel()
	const controllers = "kube-controller-manager"
	hpa, two := autoscaler("v2", "minReplicas: 4"), deployment("replicas: 2")
	keda := of("keda.sh/v1", "ScaledObject", "spec: {scaleTargetRef: {name: web}}")
	newImage := workload("Deployment", "replicas: 2", "", "image: 'web:2'")
	for name, c := range map[string]struct {
		before []string
		// scaler, if set, scales the Deployment to scaled.
		scaler string
		scaled int
		after  []string
		want   int64
	}{
		"handed to an autoscaler":       {[]string{deployment("replicas: 6")}, "", 0, []string{deployment(""), hpa}, 6},
		"autoscaled":                    {[]string{two, hpa}, controllers, 9, []string{two, hpa}, 9},
		"autoscaled, through a release": {[]string{two, hpa}, controllers, 9, []string{newImage, hpa}, 9},
		"autoscaled, and recreated":     {[]string{deployment("strategy: {type: Recreate}"), hpa}, controllers, 9, []string{otherSelector, hpa}, 9},
		"a lower number does not cut":   {[]string{two, hpa}, controllers, 9, []string{deployment("replicas: 3"), hpa}, 9},
		"a higher number lands":         {[]string{two, hpa}, controllers, 5, []string{deployment("replicas: 7"), hpa}, 7},
		"zero lands":                    {[]string{two, hpa}, controllers, 9, []string{deployment("replicas: 0"), hpa}, 0},
		"the autoscaler is pruned":      {[]string{two, hpa}, controllers, 9, []string{two}, 2},
		"another scaler":                {[]string{two}, "my-scaler", 5, []string{two}, 5},
		"KEDA goes to zero":             {[]string{two, keda}, "keda", 0, []string{two, keda}, 0},
		"kubectl scale":                 {[]string{two}, "kubectl", 9, []string{two}, 2},
		"kubectl turns it off":          {[]string{two, hpa}, "kubectl", 0, []string{two, hpa}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.InstallCRD(t, "keda.sh", "ScaledObject", "scaledobjects", true)
			r.declare(c.before...).done()
			if c.scaler != "" {
				r.edit(r.path(two)+"/scale", edit{c.scaler, fmt.Sprintf("{spec: {replicas: %d}}", c.scaled)})
			}
			assert.Empty(t, r.declare(c.after...).done().notes)
			assert.Equal(t, c.want, r.live(two).Int("spec", "replicas"))
		})
	}
}

const otherSelector = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {strategy: {type: Recreate}, selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: web}]}}}}`

func TestAnAutoscalerOfAnotherStepCountsUntilItIsGone(t *testing.T) {
	r := newRig(t)
	two, hpa := deployment("replicas: 2"), autoscaler("v2", "")
	r.declare(two).done()
	r.Create(t, testenv.CollectionOf("autoscaling/v2", "HorizontalPodAutoscaler", r.ns), hpa)
	r.edit(r.path(two)+"/scale", edit{"kube-controller-manager", "{spec: {replicas: 9}}"})
	assert.Equal(t, outcome{requests: []string{"GET deployments", "GET horizontalpodautoscalers"}}, r.done())
	r.Delete(t, r.path(hpa))
	assert.Contains(t, r.done().notes, "wrong at spec.replicas")
	r.declare(deployment("replicas: 2, minReadySeconds: 1")).done()
	r.requireFresh(r.texts...)
}

func TestAnImageThatATriggerOwnsIsNoDrift(t *testing.T) {
	t.Parallel()
	const pods = "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: placeholder}, {name: side, image: side}]}}"
	trigger := `metadata: {name: web, annotations: {image.openshift.io/triggers: '[{"fieldPath": "spec.template.spec.containers[?(@.name==\"main\")].image"}]'}}`
	for name, text := range map[string]string{
		"DeploymentConfig": of("apps.openshift.io/v1", "DeploymentConfig", "spec: {triggers: [{type: ImageChange, imageChangeParams: {containerNames: [main]}}], "+pods+"}"),
		"Deployment":       of("apps/v1", "Deployment", trigger+", spec: {selector: {matchLabels: {a: b}}, "+pods+"}"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.InstallCRD(t, "apps.openshift.io", "DeploymentConfig", "deploymentconfigs", true)
			r.declare(text).done()
			r.edit(r.path(text), edit{"openshift-controller-manager", replace(mainContainer+"/image", "resolved")})
			if name == "DeploymentConfig" {
				r.edit(r.path(text), edit{"openshift-controller-manager", set("/spec/triggers/0/imageChangeParams/lastTriggeredImage", "resolved")})
			}
			assert.Empty(t, r.done().writes())
			r.edit(r.path(text), byHand(replace("/spec/template/spec/containers/1/image", "edited")))
			require.Len(t, r.done().did, 1)
			containers := r.live(text).Items("spec", "template", "spec", "containers")
			assert.Equal(t, []string{"resolved", "side"}, []string{containers[0].String("image"), containers[1].String("image")})
		})
	}
}

// OpenShift serves userNames beside subjects, and on a write makes the subjects from them.
func TestChangedSubjectsOfAnOpenShiftBindingAreSentWithoutUserNames(t *testing.T) {
	r := newRig(t)
	r.InstallCRD(t, "authorization.openshift.io", "RoleBinding", "rolebindings", true)
	granted := func(user string) string {
		return of("authorization.openshift.io/v1", "RoleBinding", "roleRef: {name: view}, subjects: [{kind: User, name: "+user+"}]")
	}
	r.declare(granted("ann")).done()
	r.edit(r.path(r.texts[0]), byController("{userNames: [ann], groupNames: []}"))
	assert.Empty(t, r.done().writes())
	r.declare(granted("bob")).done()
	r.requireFresh(granted("bob"))
}
