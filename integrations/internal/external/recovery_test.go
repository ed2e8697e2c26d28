package external

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testenv"
)

func TestRecovery(t *testing.T) {
	r := newRig(t)
	for name, test := range map[string]func(*testing.T, *rig){
		"unusable outputs do not hold back what would mend them": unusableOutputs,
		"a replica that is left alone does not hold its source":  clashingReplica,
		"a replica that started after its source is not re-run":  laterReplica,
		"a Destroy waits for an unreadable namespace":            destroyInDoubt,
		"keys that are numbers":                                  numberKeys,
		"a dry run's log hides the item's passwords":             passwordsInLog,
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

func unusableOutputs(t *testing.T, r *rig) {
	for mend, want := range map[string]string{
		"ca_cert: {path: site/ca, field: cert}": "Apply: its input differs",
		"module_overrides: {version: mended}":   "Apply: module_overrides has another image",
		"delete: true":                          "Destroy: it is marked for deletion",
	} {
		tr, k := r.trial(t, namespace(t, "shop", rds("a"))), keyOf("rds", "a")
		require.NoError(t, tr.pass().Err)
		tr.finish(k, object{"db_ca_cert": `__vault__:{"path": "site/mistyped", "field": "cert"}`})
		for range 2 {
			require.ErrorContains(t, tr.pass().Err, "site/mistyped")
		}
		assert.Equal(t, 1, tr.jobsStarted(), "the same Job would leave the same outputs")

		tr.redeclare(namespace(t, "shop", rds("a", mend)))
		o := tr.pass()
		require.NoError(t, o.Err, mend)
		assert.Contains(t, fmt.Sprint(o.Did), want)
		assert.Contains(t, fmt.Sprint(o.Notes), "site/mistyped")
	}
}

// sourceAndReplica has both made, and the source's second Job running.
func sourceAndReplica(t *testing.T, r *rig) (tr *trial, source, replica key) {
	tr, source, replica = r.trial(t, namespace(t, "shop", rds("a")), namespace(t, "reports", rds("b", "replica_source: a"))), keyOf("rds", "a"), keyOf("rds", "b")
	for _, k := range []key{source, replica} {
		require.NoError(t, tr.pass().Err)
		tr.finish(k, object{"id": "1"})
	}
	tr.redeclare(namespace(t, "shop", rds("a", "reset_password: now")))
	require.NoError(t, tr.pass().Err)
	return tr, source, replica
}

func clashingReplica(t *testing.T, r *rig) {
	for _, rival := range []string{rds("b", "replica_source: a"), kms("c", "output_resource_name: b-rds")} {
		tr, source, replica := sourceAndReplica(t, r)
		tr.put(tr.item(replica.String()).with(applying))
		tr.declare(1, namespace(t, "reports", rds("b", "replica_source: a"), rival))
		tr.Load()
		tr.finish(source, object{"id": "2"})
		tr.Run(source.target())
		assert.Equal(t, created, tr.item(source.String()).Status, rival)
	}
}

// It is how qontract-reconcile leaves the two if a sync fails, and a worker if it dies after the request.
func laterReplica(t *testing.T, r *rig) {
	tr, source, replica := sourceAndReplica(t, r)
	tr.finish(source, object{"id": "2"})
	tr.put(tr.item(source.String()).with(awaitingOutputs).at(tr.Now))
	tr.put(tr.item(replica.String()).with(requested))
	tr.Now = tr.Now.Add(time.Second)
	require.Equal(t, reason.InProgress, fault.CodeOf(tr.Run(replica.target()).Err))
	before := tr.jobsStarted()
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, created, tr.item(source.String()).Status)
	tr.finish(replica, object{"id": "3"})
	for range 3 {
		require.NoError(t, tr.pass().Err)
	}
	assert.Equal(t, before, tr.jobsStarted())
}

func destroyInDoubt(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a")), namespace(t, "reports")), keyOf("kms", "a")
	require.NoError(t, tr.pass().Err)
	tr.finish(k, object{"id": "1"})
	require.NoError(t, tr.pass().Err)
	tr.site.Write("data/namespace-1.json", `{"$schema": "/openshift/namespace-1.yml", "managedExternalResources": true, "cluster": {"$ref": "/gone.yml"}}`)
	tr.redeclare(namespace(t, "shop", kms("a", "delete: true")))
	assert.EqualError(t, tr.Run(k.target()).Err, "nothing is deleted until /namespace-1.json can be read")
	assert.Equal(t, 1, tr.jobsStarted())
}

// Python sorts such keys as numbers for the hash, and as text for input.json.
func numberKeys(t *testing.T, r *rig) {
	tr, k := r.trial(t, namespace(t, "shop", kms("a"))), keyOf("kms", "a")
	tr.site.Write("resources/er/kms.yml", "ports: {443: b, 80: a}")
	tr.Load()
	tr.refuseItemWrites(true)
	require.Error(t, tr.pass().Err)
	tr.refuseItemWrites(false)
	require.NoError(t, tr.pass().Err)

	const asText, asNumbers = `{"443": "b", "80": "a"}`, `{"80": "a", "443": "b"}`
	ran := tr.item(k.String()).Run
	require.Contains(t, ran.Input, asText)
	data, _, _ := strings.Cut(strings.TrimPrefix(ran.Input, `{"data": `), `, "provision": `)
	assert.Equal(t, spec.Sum([]byte(strings.Replace(data, asText, asNumbers, 1))), ran.Hash)
	tr.finish(k, object{"id": "1"})
	require.NoError(t, tr.pass().Err)
	assert.Equal(t, 1, tr.jobsStarted())
}

func passwordsInLog(t *testing.T, r *rig) {
	const msk = "provider: msk, identifier: m, defaults: /er/msk-scram.yml, users: [{name: app, secret: {path: kafka/old, field: all}}]"
	tr, k := r.trial(t, namespace(t, "shop", msk)), keyOf("msk", "m")
	tr.vault.Put(t, "kafka/old", object{"username": "u", "password": "old-password"})
	require.NoError(t, tr.pass().Err)
	tr.finish(k, object{"id": "1"})
	require.NoError(t, tr.pass().Err)

	tr.redeclare(namespace(t, "shop", msk+", delete: true"))
	tr.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasSuffix(r.URL.Path, "/log"):
			fmt.Fprintln(w, "- password = old-password")
		case strings.HasSuffix(r.URL.Path, "/pods"):
			w.Header().Set("Content-Type", "application/json")
			uid := tr.kube.Get(t, testenv.JobPath(tr.jobs, k.jobName("1")))["metadata"].(object)["uid"]
			fmt.Fprintf(w, `{"metadata": {}, "items": [{"metadata": {"name": "p", "ownerReferences": [{"uid": %q}]}}]}`, uid)
		default:
			return tr.watchCluster(w, r)
		}
		return true
	})
	report := tr.dryRun("1")
	require.Len(t, report.Changes, 1)
	assert.Equal(t, "- password = (hidden)\n", report.Changes[0].Log)
}
