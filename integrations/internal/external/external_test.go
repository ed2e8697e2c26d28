package external

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/words"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/source"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/operator/preview"
	"qfleet/internal/plan"
	"qfleet/internal/testing/testenv"
)

// namespace declares resources of the account acct. Each is the inside of a YAML mapping.
func namespace(t *testing.T, name string, entries ...string) manifest.Live {
	for i := range entries {
		entries[i] = "{managed_by_erv2: true, " + entries[i] + "}"
	}
	value, err := py.ParseYAML(fmt.Appendf(nil, `{name: %s, cluster: {name: c1}, app: {name: shop}, environment: {name: stage}, managedExternalResources: true,
  externalResources: [{provider: aws, provisioner: {name: acct, resourcesDefaultRegion: us-east-1}, resources: [%s]}]}`, name, strings.Join(entries, ", ")))
	require.NoError(t, err)
	plain, err := py.Plain(value)
	require.NoError(t, err)
	return plain.(object)
}

func kms(id string, more ...string) string {
	return strings.Join(append([]string{"provider: kms, defaults: /er/kms.yml, identifier: " + id}, more...), ", ")
}

func rds(id string, more ...string) string {
	return strings.Join(append([]string{"provider: rds, defaults: /er/rds.yml, identifier: " + id}, more...), ", ")
}

func keyOf(resourceType, id string) key {
	return key{Cloud: "aws", Account: "acct", Type: resourceType, ID: id}
}

func (tr *trial) redeclare(namespaces ...manifest.Live) {
	for i, namespace := range namespaces {
		tr.declare(i, namespace)
	}
	tr.Load()
}

// finish plays a Job that succeeds, a minute later.
func (tr *trial) finish(k key, outputs object) {
	tr.Now = tr.Now.Add(time.Minute)
	if outputs != nil {
		tr.kube.Create(tr.t, secretPath(tr.jobs, ""), tr.json(object{"metadata": object{"name": k.outputsName()}, "stringData": outputs}))
	}
	tr.kube.Patch(tr.t, testenv.JobPath(tr.jobs, k.jobName(""))+"/status", testenv.Succeeded)
}

func (tr *trial) jobsStarted() (n int) {
	for _, body := range tr.sent {
		if body.Kind() == "Job" {
			n++
		}
	}
	return n
}

func TestResources(t *testing.T) {
	r := newRig(t)
	for name, test := range map[string]func(*testing.T, *rig){
		"an item under the old key is no new resource":     oldKey,
		"a Job under the old name is picked up":            oldJobName,
		"an unrecorded Apply is destroyed, not forgotten":  unrecordedApply,
		"a Job that never got its input is replaced":       inputlessJob,
		"unmarking during a Destroy makes it anew":         unmarking,
		"a write holds only if the item is as it was read": conditionalWrites,
		"the limit on Jobs":                                jobLimit,
		"a request outlasts the replica's running Job":     requestDuringJob,
		"a connector is declared along with its cluster":   connector,
		"what is ambiguous or invalid fails alone":         failsAlone,
		"broken settings change nothing":                   brokenSettings,
		"output_format":                                    outputFormats,
		"a plan shows no password, old or new":             passwords,
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

func oldKey(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	require.NoError(t, tr.pass().Err)
	old := tr.item(k.String()).with(created)
	tr = r.trial(t, namespace(t, "shop", kms("a")))
	// From Python: hashlib.md5(json.dumps(fields, sort_keys=True).encode())
	old.PartitionKey, old.Run.Hash = "2ac8ab340bc2d7be5a10a52bab913952", "an MD5"
	tr.put(old)
	o := tr.pass()
	require.NoError(t, o.Err)
	assert.Empty(t, o.Did)
	assert.NotContains(t, fmt.Sprint(o.Notes), "in no namespace")

	tr.redeclare(namespace(t, "shop", kms("a", "delete: true")))
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, []string{k.String()}, slices.Collect(maps.Keys(tr.table.Items(t))))
	assert.Equal(t, old.Run.Input, tr.lastSent("Secret").String("stringData", inputFile))

	tr.put(old) // As if a conversion had left it.
	tr.finish(k, nil)
	require.NoError(t, tr.pass().Err)
	assert.Empty(t, tr.table.Items(t))
	assert.Empty(t, tr.pass().Did)
}

func oldJobName(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	require.NoError(t, tr.pass().Err)
	tr.emptyNamespace(tr.jobs)
	tr.kube.Create(t, testenv.JobPath(tr.jobs, ""), tr.json(job{key: k, name: k.oldJobName(), run: &run{Action: actionDestroy, Module: module{Image: "a", Version: "1"}}}.manifest()))
	o := tr.pass()
	require.NoError(t, o.Err)
	assert.Empty(t, o.Did)
}

func (tr *trial) refuseItemWrites(refuse bool) {
	tr.aws.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if refuse && strings.HasSuffix(r.Header.Get("X-Amz-Target"), "PutItem") {
			w.WriteHeader(http.StatusBadRequest)
			return true
		}
		return false
	})
}

func unrecordedApply(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	tr.refuseItemWrites(true)
	require.ErrorContains(t, tr.pass().Err, "DynamoDB answers 400")
	tr.refuseItemWrites(false)
	input := tr.lastSent("Secret").String("stringData", inputFile)
	tr.finish(k, object{"id": "1"})
	tr.redeclare(namespace(t, "shop", kms("a", "delete: true")))
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, run{Action: actionDestroy, Input: input, Hash: hashOf(input), Module: module{
		Image: "acme/er-kms", Version: "1.0.0", TimeoutMinutes: 60, Resources: resources{Requests: amounts{CPU: "100m", Memory: "256Mi"}, Limits: amounts{Memory: "256Mi"}},
	}}, tr.item(k.String()).Run)
}

func inputlessJob(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	tr.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/secrets") {
			http.Error(w, "no: data key", http.StatusForbidden)
			return true
		}
		return false
	})
	err := tr.pass().Err
	require.ErrorContains(t, err, "403")
	assert.NotContains(t, err.Error(), "data key")
	tr.proxy.Intercept(tr.watchCluster)
	require.NoError(t, tr.pass().Err)
	name := k.jobName("")
	assert.Equal(t, []string{"delete er-jobs Job " + name, "apply er-jobs Job " + name, "apply er-jobs Secret " + name}, tr.operations)
}

func unmarking(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	require.NoError(t, tr.pass().Err)
	tr.finish(k, object{"id": "1"})
	tr.redeclare(namespace(t, "shop", kms("a", "delete: true")))
	require.NoError(t, tr.pass().Err)
	tr.redeclare(namespace(t, "shop", kms("a")))
	require.Equal(t, destroying, tr.item(k.String()).Status)
	tr.finish(k, nil)
	assert.Contains(t, tr.pass().Did, "create ExternalResource/aws/acct/kms/a (Apply: it is new)")
	assert.Equal(t, applying, tr.item(k.String()).Status)
}

func conditionalWrites(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	// Before each kind of write, someone else gets there first.
	race := func(operation string) {
		t.Helper()
		var rival item
		tr.aws.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.Header.Get("X-Amz-Target"), operation) {
				rival = tr.item(k.String())
				rival.Key = k
				rival = rival.with(rival.Status).at(rival.time().Add(time.Second))
				tr.put(rival)
			}
			return false
		})
		assert.ErrorContains(t, tr.Run(k.target()).Err, "changed by someone else", operation)
		tr.aws.Intercept(nil)
		assert.Equal(t, rival, tr.item(k.String()), operation)
		require.NoError(t, tr.pass().Err)
	}
	race("PutItem")
	tr.finish(k, object{"id": "1"})
	race("PutItem")
	tr.put(tr.item(k.String()).with(awaitingOutputs).at(tr.Now.Add(-time.Second)))
	race("UpdateItem")
	tr.redeclare(namespace(t, "shop", kms("a", "delete: true")))
	require.NoError(t, tr.pass().Err)
	tr.finish(k, nil)
	race("DeleteItem")
	assert.Empty(t, tr.table.Items(t))
}

func jobLimit(t *testing.T, r *rig) {
	ids := []string{"a", "b", "c"}
	tr := r.trial(t, namespace(t, "shop", kms("a"), kms("b"), kms("c")))
	tr.Options = []string{"external-resources.max-jobs=2"}
	tr.Load()
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, 2, tr.jobsStarted())
	assert.ErrorContains(t, tr.Run(keyOf("kms", "c").target()).Err, "the limit is 2 Jobs at once")
	for _, id := range ids {
		tr.finish(keyOf("kms", id), object{"id": id})
		require.NoError(t, tr.pass().Err)
		assert.Equal(t, 3, tr.jobsStarted())
	}
	tr.Now = tr.Now.Add(2 * time.Hour)
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, 4, tr.jobsStarted(), "drift runs get half")
}

func requestDuringJob(t *testing.T, r *rig) {
	tr, source, replica := r.trial(t, namespace(t, "shop", rds("a")), namespace(t, "reports", rds("b", "replica_source: a"))), keyOf("rds", "a"), keyOf("rds", "b")
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, 1, tr.jobsStarted())
	tr.finish(source, object{"id": "1"})
	assert.Contains(t, tr.pass().Wakes, plan.Wake{Target: replica.target(), Integration: name})
	require.Equal(t, applying, tr.item(replica.String()).Status)

	tr.redeclare(namespace(t, "shop", rds("a", "reset_password: now")))
	require.NoError(t, tr.pass().Err)
	tr.finish(source, object{"id": "2"})
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, "2", tr.secret("a-rds")["id"], "outputs do not wait for the replica")
	assert.Empty(t, tr.pass().Did)
	tr.finish(replica, object{"id": "3"})
	require.NoError(t, tr.pass().Err)
	assert.Contains(t, tr.pass().Did, "update ExternalResource/aws/acct/rds/b (Apply: a run was requested)")

	tr.redeclare(namespace(t, "shop", rds("a", "reset_password: again")))
	require.NoError(t, tr.pass().Err)
	tr.kube.Patch(t, testenv.JobPath(tr.jobs, source.jobName(""))+"/status", testenv.Failed(0, "DeadlineExceeded", "too long"))
	o := tr.Run(source.target())
	assert.ErrorContains(t, o.Err, "DeadlineExceeded: too long")
	assert.Empty(t, o.Wakes, "a failure does not run the replicas")
}

func connector(t *testing.T, r *rig) {
	tr := r.trial(t, namespace(t, "shop", "provider: msk, identifier: m, defaults: /er/msk.yml",
		"provider: msk-connect, identifier: c, defaults: /er/connect.yml, msk_cluster: m, service_execution_role: r"))
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, 1, tr.jobsStarted())
	tr.finish(keyOf("msk", "m"), object{"bootstrap_brokers_sasl_iam": "b:9098"})
	require.NoError(t, errors.Join(tr.pass().Err, tr.pass().Err))
	assert.Equal(t, "b:9098", inputPart(tr.item("aws/acct/msk-connect/c").Run.Input, "data", brokersField))
}

func failsAlone(t *testing.T, r *rig) {
	tr := r.trial(t, namespace(t, "shop", kms("twice"), kms("good"), kms("bad", "region: mars"), rds("loop", "replica_source: loop")),
		namespace(t, "reports", kms("twice", "delete: true"), kms("x", "output_resource_name: same"), kms("z", "output_resource_name: same")))
	tr.put(item{Key: keyOf("kms", "twice"), Run: run{Hash: "h", Input: "{}"}}.with(created).at(tr.Now))
	tr.put(item{Key: keyOf("kms", "vanished"), Run: run{Hash: "h", Input: "{}"}}.with(created).at(tr.Now))
	for k, want := range map[key]string{
		keyOf("kms", "twice"): "declared twice, by /namespace-0.json and /namespace-1.json", keyOf("kms", "bad"): "/namespace-0.json: aws/acct/kms/bad: the region mars",
		keyOf("rds", "loop"): "is a replica of itself", keyOf("kms", "x"): "aws/acct/kms/z has the output name same too",
	} {
		err := tr.Run(k.target()).Err
		assert.ErrorContains(t, err, want)
		assert.True(t, fault.Is(err, fault.Permanent), "%v", err)
	}
	o := tr.pass()
	assert.Equal(t, []string{"create ExternalResource/aws/acct/kms/good (Apply: it is new)"}, o.Did)
	assert.Contains(t, fmt.Sprint(o.Notes), "left alone (to destroy one, declare it with delete: true): aws/acct/kms/vanished")

	t.Log("the result of a Job is kept though its declaration has gone bad")
	tr.redeclare(namespace(t, "shop", kms("good", "region: mars")))
	tr.finish(keyOf("kms", "good"), object{"id": "1"})
	assert.ErrorContains(t, tr.pass().Err, "mars")
	assert.Equal(t, created, tr.item("aws/acct/kms/good").Status)
	assert.Equal(t, "1", tr.secret("good-kms")["id"])
}

func brokenSettings(t *testing.T, r *rig) {
	tr := r.trial(t, namespace(t, "shop", kms("a")))
	tr.site.Write("data/second.yml", "$schema: /external-resources/settings-1.yml")
	tr.site.Commit()
	src, err := source.Open(tr.site.Bundle, source.Options{})
	require.NoError(t, err)
	snapshot, err := src.Latest(t.Context())
	require.NoError(t, err)
	selected, err := tr.Env.Integrations.Select([]string{name}, nil)
	require.NoError(t, err)
	after, err := compile.Compile(t.Context(), snapshot, selected, tr.Specs)
	require.NoError(t, err)
	require.Len(t, after.Problems, 1)
	require.Len(t, after.Specs, 3)
	for target, s := range tr.Specs {
		assert.Equal(t, s.Parts[0].Pieces, after.Specs[target].Parts[0].Pieces)
	}
}

func outputFormats(t *testing.T, r *rig) {
	const password = `pass"word\n-0123456789`
	for _, c := range []struct{ template, want, problem string }{
		{template: `'{{ password }}'`, want: password},
		{template: `"{% b64encode %}{{ password }}{% endb64encode %}\n"`, want: base64.StdEncoding.EncodeToString([]byte(password)) + "\n"},
		{template: `"{{ password }}\n"`, want: password + "\n"},
		{template: `'{{ user | default("nobody") }}'`, want: "nobody"},
		{template: `'{{ missing }}'`, problem: "missing"},
		{template: `5`, problem: "the value of out is not text"},
		{template: `'{{ {"1": 1}[password] }}'`, problem: "the details are withheld"},
	} {
		tr := r.trial(t, namespace(t, "shop", kms("a", "output_format: {provider: generic-secret, data: {out: "+c.template+"}}"), kms("b")))
		for _, name := range []string{"a-kms", "b-kms"} {
			tr.vault.Put(t, "outputs/er/c1/shop/"+name, object{"password": password}) // No updated_at, even.
		}
		err := tr.Run(spec.NamespaceTarget("c1", "shop")).Err
		assert.Equal(t, password, tr.secret("b-kms")["password"])
		assert.Equal(t, c.want, tr.secret("a-kms")["out"], c.template)
		if c.problem == "" {
			assert.NoError(t, err)
			assert.Empty(t, tr.Run(spec.NamespaceTarget("c1", "shop")).Did)
		} else if assert.ErrorContains(t, err, c.problem) {
			assert.NotContains(t, err.Error(), "0123456789")
		}
	}
}

func passwords(t *testing.T, r *rig) {
	msk := func(path string) manifest.Live {
		return namespace(t, "shop", "provider: msk, identifier: m, defaults: /er/msk-scram.yml, users: [{name: app, secret: {path: "+path+", field: all}}]")
	}
	tr := r.trial(t, msk("kafka/old"))
	tr.vault.Put(t, "kafka/old", object{"username": "u", "password": "old-password"})
	tr.vault.Put(t, "kafka/new", object{"username": "u", "password": "new-password"})
	require.NoError(t, tr.pass().Err)
	tr.redeclare(msk("kafka/new"))
	assert.NotContains(t, tr.json(tr.Specs[keyOf("msk", "m").target()]), "password")
	report := tr.dryRun("1")
	require.Len(t, report.Changes, 1)
	assert.Contains(t, report.Changes[0].Detail, "Apply: its input differs; not yet: Job/")
	assert.Equal(t, []preview.Field{{Op: diff.Replace, Path: "data.scram_users.app", Old: words.Hidden, New: words.Hidden + " (changed)"}}, report.Changes[0].Fields)
}
