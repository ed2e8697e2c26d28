package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

var chartDir = filepath.Join(localcluster.Root(), "deploy", "helm")

// helm runs a command on the release "qfleet", without the user's settings or clusters.
func helm(t *testing.T, verb, namespace, values string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "helm"),
		append([]string{verb, "qfleet", chartDir, "--namespace", namespace, "--values", "-"}, args...)...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}, strings.NewReader(values)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// chart is the rendered objects, by KIND/NAME.
type chart map[string]manifest.Live

func renderChart(t *testing.T, namespace, values string, args ...string) chart {
	t.Helper()
	output, err := helm(t, "template", namespace, values, args...)
	require.NoError(t, err, output)
	c := chart{}
	for document := range strings.SplitSeq(output, "\n---\n") {
		var object manifest.Live
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object), document)
		key := object.String("kind") + "/" + object.String("metadata", "name")
		require.NotContains(t, c, key)
		c[key] = object
	}
	return c
}

func chartObject[T any](t *testing.T, c chart, key string) (typed T) {
	t.Helper()
	require.Contains(t, c, key)
	require.NoError(t, json.Unmarshal([]byte(asJSON(t, c[key])), &typed))
	return typed
}

// chartWorkload is a Deployment or a StatefulSet.
type chartWorkload struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Replicas             *int
		ServiceName          string
		Template             corev1.PodTemplateSpec
		VolumeClaimTemplates []corev1.PersistentVolumeClaim
	}
}

// workloads returns them by name, each with its claims among the pod's volumes.
func (c chart) workloads(t *testing.T) map[string]chartWorkload {
	found := map[string]chartWorkload{}
	for key, object := range c {
		if object.String("apiVersion") != "apps/v1" {
			continue
		}
		w := chartObject[chartWorkload](t, c, key)
		for _, claim := range w.Spec.VolumeClaimTemplates {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
			w.Spec.Template.Spec.Volumes = append(w.Spec.Template.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		}
		found[w.Metadata.Name] = w
	}
	return found
}

func (w chartWorkload) args() []string { return w.Spec.Template.Spec.Containers[0].Args }

// scalingQuery is what KEDA asks Prometheus for a pool.
func (c chart) scalingQuery(t *testing.T, name string) string {
	type scaledObject struct {
		Spec struct {
			Triggers []struct{ Metadata map[string]string }
		}
	}
	return chartObject[scaledObject](t, c, "ScaledObject/"+name).Spec.Triggers[0].Metadata["query"]
}
