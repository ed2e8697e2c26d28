//go:build record

package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/release"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/surface"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

// recordRelease has the harness run the release's binary, so the tests that call it are not parallel.
func recordRelease(t *testing.T) release.Recording {
	r := release.Record(t)
	binary = r.Binary
	return r
}

func TestRecordCommands(t *testing.T) {
	recordRelease(t).WriteLines(t, commandsFile, surface.Commands(help(t)))
}

// The binary lists its integrations, and their options, when it is given one that it does not know.
func TestRecordOptions(t *testing.T) {
	r := recordRelease(t)
	listed := func(option, after string) []string {
		_, list, _ := strings.Cut(qfleet(t, "producer", "--option", option).exits(t, 2).stderr, after)
		return strings.Fields(strings.ReplaceAll(list, ",", ""))
	}
	var lines []string
	for _, name := range listed("unknown.unknown", "; there are ") {
		lines = append(lines, name)
		for _, option := range listed(name+".unknown", "; it has ") {
			lines = append(lines, name+"."+option)
		}
	}
	r.WriteLines(t, release.Options, lines)
}

// No worker runs, so nothing that the estate names is contacted.
func TestRecordSpecs(t *testing.T) {
	r := recordRelease(t)
	estate := r.Estate(t)
	f := &fleet{world: &world{Site: testsite.New(t), t: t}}
	estate.Checkout(t, f.Checkout, "checkout", "more")
	f.Commit()
	server, err := messages.StartServer(messages.ServerConfig{Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	f.nats = server.URL()
	producer := f.addProducer(optionFlags(estate)...)
	producer.await("bundle accepted")
	require.Empty(t, producer.status().Problems)

	var lines []string
	for key, text := range bucketOf(t, f.nats, "qfleet-spec") {
		stored := bodyOf[struct{ Spec json.RawMessage }](t, text).Spec
		var head struct{ Target spec.Target }
		require.NoError(t, json.Unmarshal(stored, &head), key)
		lines = append(lines, head.Target.String()+" "+string(stored))
	}
	slices.Sort(lines)
	r.WriteLines(t, release.Specs, lines)
}

func bodyOf[T any](t *testing.T, text string) T {
	var envelope struct{ Body T }
	require.NoError(t, json.Unmarshal([]byte(text), &envelope))
	return envelope.Body
}

func TestRecordStore(t *testing.T) {
	r := recordRelease(t)
	estate, dir := r.Estate(t), t.TempDir()
	s := newReleaseSite(t, r.Release, outside{
		Objects: fromYAML[[]manifest.Live](t, estate["objects.yml"]),
		Vault:   fromYAML[map[string]map[string]any](t, estate["secrets.yml"]),
		Pools:   []standin.Object{{"id": "worker", "instance_type": "m5.xlarge", "replicas": 3}},
	})
	estate.Checkout(t, s.Checkout, "checkout", "before")
	s.Commit()
	up, nats := s.upOn(dir)
	q := connect(t, messages.Config{URL: nats})
	s.playControllers()
	awaitEnd(up, q)

	estate.Checkout(t, s.Checkout, "checkout")
	s.push(up)
	awaitEnd(up, q)
	before := s.writes()
	resyncAll(up, q)
	awaitEnd(up, q)
	require.Equal(t, before, s.writes(), "the release itself does not come to rest")
	up.ask(0, "pause", "alpha/notes", "--reason", "kept through upgrades")
	checkpoints := checkpointsOf(t, nats)
	up.stop()

	store, left := zipped(t, r, dir), s.outside()
	up, _ = s.upOn(dir)
	metrics := surface.Metrics(s.changeAndScrape(up))

	r.Write(t, storeFile, store)
	r.Write(t, outsideFile, left)
	r.WriteLines(t, release.Checkpoints, checkpoints)
	r.WriteLines(t, metricsFile, metrics)
}

// playControllers does for the estate what a cluster's controllers and kubelets would.
func (s *releaseSite) playControllers() {
	(&botWorld{world: s.world}).fill("bots", "first")

	d := &databases{world: s.world, jobs: "jobs", seen: map[string]bool{}}
	d.succeed(d.nextJob("orders"), firstPassword)

	for _, namespace := range []string{"shop-stage", "shop"} {
		s.east.rollOut(namespace, shopCommit)
		job := testenv.JobPath(namespace, "migrate")
		testenv.Eventually(s.t, job, func() bool { return s.east.get(job) != nil })
		s.east.Patch(s.t, job+"/status", testenv.Succeeded)
	}
}

// awaitEnd waits until every step is done, but for the estate's one dead letter.
func awaitEnd(up *process, q *messages.Queue) {
	var open []string
	defer func() { up.t.Log("not done:", strings.Join(open, "\n")) }()
	testenv.Eventually(up.t, "every step to end", func() bool {
		idle, err := q.Idle(up.t.Context())
		require.NoError(up.t, err)
		states, err := q.States(up.t.Context())
		require.NoError(up.t, err)
		open = nil
		for target, state := range states {
			for name, step := range state.Steps {
				if step.Running || step.Phase != messages.Done {
					open = append(open, fmt.Sprint(target, " ", step.Phase, " ", name, ": ", step.Reason))
				}
			}
		}
		return idle && len(open) == 1 && strings.HasPrefix(open[0], "alpha/broken dead")
	})
}

func checkpointsOf(t *testing.T, nats string) (lines []string) {
	for _, text := range bucketOf(t, nats, "qfleet-state") {
		state := bodyOf[messages.State](t, text)
		for name, step := range state.Steps {
			if len(step.Memo) > 0 {
				lines = append(lines, fmt.Sprintf("%s#%s %s", state.Target, name, step.Memo))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func zipped(t *testing.T, r release.Recording, dir string) []byte {
	files := os.DirFS(dir)
	require.NoError(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		r.RequirePortable(t, path, content)
		return err
	}))
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	require.NoError(t, archive.AddFS(files))
	require.NoError(t, archive.Close())
	return buffer.Bytes()
}

// outside returns the JSON of that type, with a line for each object.
func (s *releaseSite) outside() []byte {
	left := outside{S3: map[string]string{}, Items: s.table.Items(s.t)}
	left.Pools = []standin.Object{s.ocm.Pool("beta", "worker"), s.ocm.Pool("beta", "infra")}
	for _, key := range s.aws.Keys(s.t, "state") {
		left.S3[key] = s.aws.Get(s.t, "state/"+key)
	}
	left.Vault, _ = s.secrets("kv1/")
	versioned, _ := s.secrets("kv2/")
	maps.Copy(left.Vault, versioned)
	delete(left.Vault, "kv1/ci") // It has the address of this run's Jenkins.
	left.Objects = s.objects()
	text, err := json.Marshal(left)
	require.NoError(s.t, err)
	return append(bytes.ReplaceAll(text, []byte(`,{"apiVersion":`), []byte(",\n{\"apiVersion\":")), '\n')
}

// objects returns those of the estate, namespaces first, in the form in which they can be created again.
func (s *releaseSite) objects() (all []manifest.Live) {
	for _, group := range []string{
		"v1 Namespace ServiceAccount ConfigMap Secret Service", "apps/v1 Deployment", "batch/v1 Job", "networking.k8s.io/v1 NetworkPolicy",
		"rbac.authorization.k8s.io/v1 Role RoleBinding ClusterRole ClusterRoleBinding", "v1 LimitRange ResourceQuota",
		"route.openshift.io/v1 Route", "monitoring.coreos.com/v1 PrometheusRule", "user.openshift.io/v1 Group",
	} {
		words := strings.Fields(group)
		for _, kind := range words[1:] {
			for _, o := range s.east.get(testenv.CollectionOf(words[0], kind, "")).Items("items") {
				o["apiVersion"], o["kind"] = words[0], kind
				if !isBuiltIn(o) {
					all = append(all, withoutIdentity(o))
				}
			}
		}
	}
	return all
}

func isBuiltIn(o manifest.Live) bool {
	namespace := o.Namespace()
	if o.Kind() == "Namespace" {
		namespace = o.Name()
	}
	return namespace == "default" || strings.HasPrefix(namespace, "kube-") || o.Label("kubernetes.io/bootstrapping") != ""
}

// withoutIdentity drops what an API server gives each new object.
func withoutIdentity(o manifest.Live) manifest.Live {
	drop := func(path string, keys ...string) {
		fields, _ := o.Get(strings.Fields(path)...).(map[string]any)
		for _, key := range keys {
			delete(fields, key)
		}
	}
	drop("metadata", "uid", "resourceVersion", "creationTimestamp", "generation")
	if o.Kind() == "Job" {
		drop("spec", "selector")
		drop("metadata labels", "controller-uid", "batch.kubernetes.io/controller-uid")
		drop("spec template metadata labels", "controller-uid", "batch.kubernetes.io/controller-uid")
	}
	if status, _ := o["status"].(map[string]any); len(status) == 0 || o.Kind() == "Namespace" {
		delete(o, "status")
	}
	return o
}
