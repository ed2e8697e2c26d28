package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/operator/once"
	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// recorded is an estate with what qontract-reconcile made of it. Its README has the method.
var recorded = filepath.Join(localcluster.Root(), "testdata", "conformance", "estate")

const recordedServer = "https://127.0.0.1:6443"

type recording struct {
	State   map[string]string `json:"state"`
	Objects []manifest.Live   `json:"objects"`
}

func readRecorded[T any](t *testing.T, path ...string) (value T) {
	text, err := os.ReadFile(filepath.Join(append([]string{recorded}, path...)...))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &value))
	return value
}

// stage is a cluster, a Vault and an S3 of their own, set up for the recorded estate.
type stage struct {
	*testenv.Kube
	t                *testing.T
	s3               string
	checkout, config string
}

func newStage(t *testing.T) *stage {
	t.Parallel()
	s := &stage{t: t, Kube: testenv.Cluster(t), s3: testenv.Moto(t), checkout: t.TempDir(), config: filepath.Join(t.TempDir(), "config.toml")}
	s.InstallCRD(t, "route.openshift.io", "Route", "routes", true)
	s.InstallCRD(t, "monitoring.coreos.com", "PrometheusRule", "prometheusrules", true)
	s.InstallCRD(t, "user.openshift.io", "Group", "groups", false)
	s.bucket(http.MethodPut, "", "")

	vault := testenv.Vault(t)
	secrets := readRecorded[struct {
		Mounts  map[string]int
		Secrets map[string]map[string]map[string]any
	}](t, "secrets.json")
	for mount, version := range secrets.Mounts {
		vault.Mount(t, mount, version)
	}
	for path, versions := range secrets.Secrets {
		for n := 1; n <= len(versions); n++ {
			fields := versions[strconv.Itoa(n)]
			if fields["server"] == recordedServer {
				fields["server"] = s.URL
			}
			vault.Put(t, path, fields)
		}
	}
	require.NoError(t, os.WriteFile(s.config, []byte(vault.Config(vault.URL)), 0o600))
	return s
}

// bucket calls moto, which checks no signature, but needs one to take a caller for the owner.
func (s *stage) bucket(method, key, body string) string {
	request, err := http.NewRequest(method, s.s3+"/state/"+key, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=dummy/20250101/us-east-1/s3/aws4_request, SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%s", text)
	return string(text)
}

// overlay copies a step's files over the checkout.
func (s *stage) overlay(step string) {
	files := os.DirFS(filepath.Join(recorded, step))
	require.NoError(s.t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return os.MkdirAll(filepath.Join(s.checkout, path), 0o755)
		}
		text, _ := fs.ReadFile(files, path)
		return os.WriteFile(filepath.Join(s.checkout, path), []byte(strings.ReplaceAll(string(text), recordedServer, s.URL)), 0o600)
	}))
}

func pathOf(o manifest.Live) string { return testenv.PathOf(o, o.Namespace()) }

func asJSON[T any](t testing.TB, value T) string {
	text, err := json.MarshalIndent(value, "", " ")
	require.NoError(t, err)
	return string(text)
}

func (s *stage) create(objects []manifest.Live) {
	for _, o := range objects {
		s.Create(s.t, testenv.CollectionOf(o.APIVersion(), o.Kind(), o.Namespace()), asJSON(s.t, o))
	}
}

func (s *stage) run() once.Summary {
	s.t.Helper()
	return decoded[once.Summary](s.t, qfleet(s.t, "AWS_ENDPOINT_URL="+s.s3, "up", "--once", "-o", "json", "--bundle", s.checkout, "--config", s.config).exits(s.t, 0))
}

// requireQuiet requires that a pass writes nothing, by the API server's own account.
func (s *stage) requireQuiet() {
	s.t.Helper()
	writes := func() int { return len(s.Writes(s.t, "bot")) + len(s.Writes(s.t, "admin")) }
	before := writes()
	require.Empty(s.t, s.run().Actions)
	require.Equal(s.t, before, writes())
}

// replay does a step as it was recorded, and compares the results.
func (s *stage) replay(step string) once.Summary {
	byHand := readRecorded[struct{ Create, Patch, Delete []manifest.Live }](s.t, step, "before.yaml")
	s.create(byHand.Create)
	for _, o := range byHand.Patch {
		s.Patch(s.t, pathOf(o), asJSON(s.t, o))
	}
	for _, o := range byHand.Delete {
		s.Delete(s.t, pathOf(o))
	}
	s.overlay(step)
	summary, want := s.run(), readRecorded[recording](s.t, step, "expected.json")

	wanted, found := map[string]string{}, s.objects()
	for _, o := range want.Objects {
		wanted[pathOf(o)] = normalised(s.t, o)
	}
	require.ElementsMatch(s.t, slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(found)), step)
	for path := range wanted {
		assert.Equal(s.t, wanted[path], found[path], "%s %s", step, path)
	}
	s.requireQuiet()
	for key, body := range want.State {
		var recordedKeys, keys []string
		require.NoError(s.t, json.Unmarshal([]byte(body), &recordedKeys))
		require.NoError(s.t, json.Unmarshal([]byte(s.bucket(http.MethodGet, key, "")), &keys))
		assert.ElementsMatch(s.t, recordedKeys, keys, "%s %s", step, key)
	}
	return summary
}

func (s *stage) objects() map[string]string {
	found, gone := map[string]string{}, map[string]bool{"default": true}
	for _, group := range []string{
		"v1 Namespace ConfigMap Secret Service ServiceAccount LimitRange ResourceQuota Pod",
		"apps/v1 Deployment ReplicaSet StatefulSet DaemonSet", "batch/v1 Job CronJob", "networking.k8s.io/v1 NetworkPolicy",
		"rbac.authorization.k8s.io/v1 Role RoleBinding ClusterRole ClusterRoleBinding",
		"route.openshift.io/v1 Route", "monitoring.coreos.com/v1 PrometheusRule", "user.openshift.io/v1 Group",
	} {
		words := strings.Fields(group)
		for _, kind := range words[1:] {
			for _, item := range s.Get(s.t, testenv.CollectionOf(words[0], kind, ""))["items"].([]any) {
				o := manifest.Live(item.(map[string]any))
				o["apiVersion"], o["kind"] = words[0], kind
				namespace := o.Namespace()
				if kind == "Namespace" {
					namespace = o.Name()
					gone[namespace] = gone[namespace] || o.Terminating() || strings.HasPrefix(namespace, "kube-")
				}
				if !gone[namespace] && o.Label("kubernetes.io/bootstrapping") == "" {
					found[pathOf(o)] = normalised(s.t, o)
				}
			}
		}
	}
	return found
}

var clock = regexp.MustCompile(`(qontract\.update\\?": ?\\?")[^"\\]+`)

// normalised strips an object as the recording did, and masks the clock.
func normalised(t *testing.T, o manifest.Live) string {
	drop := func(path string, keys ...string) {
		fields, _ := o.Get(strings.Fields(path)...).(map[string]any)
		for _, key := range keys {
			delete(fields, key)
		}
	}
	delete(o, "status")
	drop("metadata", "uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
	switch o.Kind() {
	case "Service":
		drop("spec", "clusterIP", "clusterIPs")
	case "Job":
		drop("spec", "selector")
		drop("metadata labels", "controller-uid", "batch.kubernetes.io/controller-uid")
		drop("spec template metadata labels", "controller-uid", "batch.kubernetes.io/controller-uid")
	case "Group":
		users, _ := o["users"].([]any)
		slices.SortFunc(users, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		o["users"] = append([]any{}, users...)
	}
	if annotations, _ := o.Get("spec", "template", "metadata", "annotations").(map[string]any); o.Name() == "worker" && annotations[manifest.RestartedAtKey] != nil {
		annotations[manifest.RestartedAtKey] = "recycled"
	}
	return clock.ReplaceAllString(asJSON(t, o), "${1}now")
}

func TestReplayingTheRecordedEstateLeavesWhatUpstreamLeft(t *testing.T) {
	s := newStage(t)
	s.replay("step1")
	s.replay("step2")
	assert.Contains(t, fmt.Sprint(s.replay("step3").Notes), "alpha/external openshift-resources left behind")
}

func TestTakingOverEachRecordedStepWritesNothing(t *testing.T) {
	t.Parallel()
	steps := []string{"step1", "step2", "step3"}
	for i, step := range steps {
		t.Run(step, func(t *testing.T) {
			s := newStage(t)
			left := readRecorded[recording](t, step, "expected.json")
			s.create(left.Objects)
			for key, body := range left.State {
				s.bucket(http.MethodPut, key, body)
			}
			for _, earlier := range steps[:i+1] {
				s.overlay(earlier)
			}
			s.requireQuiet()
			for key, body := range left.State {
				assert.Equal(t, body, s.bucket(http.MethodGet, key, ""))
			}
			// This removes fields that upstream, not we, had applied.
			if i+1 < len(steps) {
				s.replay(steps[i+1])
			}
		})
	}
}
