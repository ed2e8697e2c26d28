package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

const ocmSecret = "the-secret-of-the-ocm-client"

func (w *world) withOCM(v *vault) *standin.OCM {
	o := standin.NewOCM(w.t, map[string]string{"robot": ocmSecret})
	v.Put(w.t, "clusters/ocm", map[string]any{"secret": ocmSecret})
	w.OCM(o.URL, o.URL+standin.TokenPath)
	return o
}

// awaitWait waits until a step of the target waits for something whose text has the part.
func (p *process) awaitWait(target, part string) {
	p.t.Helper()
	testenv.Eventually(p.t, target+" to wait for: "+part, func() bool {
		text := qfleet(p.t, "status", target, "--server", p.url).stdout
		return strings.Contains(text, "waiting") && strings.Contains(text, part)
	})
}

func TestMachinePools(t *testing.T) {
	w := newWorld(t)
	o := w.withOCM(w.withVault())
	for i := range 120 { // Ours are on the second page.
		o.Add(standin.OCMCluster{ID: fmt.Sprintf("a%03d", i), Name: fmt.Sprint("other", i), Organisation: "org"})
	}
	o.Add(standin.OCMCluster{Name: "east", Organisation: "org", Pools: []standin.Object{
		{"id": "worker", "instance_type": "m5.xlarge", "replicas": 3, "taints": []any{standin.Object{"key": "a", "effect": "NoSchedule"}}},
		{"id": "spare", "instance_type": "m5.xlarge", "replicas": 1},
	}})
	pools := func(lines ...string) {
		w.Cluster("east", w.east.proxy.URL, append([]string{testsite.InOCM, "spec: {product: osd}", "managedClusterRoles: true", "machinePools:"}, lines...)...)
	}
	pools("- {id: worker, instance_type: m5.xlarge, autoscale: {min_replicas: 3, max_replicas: 6}, labels: {tier: web}}")
	w.Cluster("hosted", "''", testsite.InOCM, "spec: {product: rosa, hypershift: true}", "machinePools: [{id: workers, instance_type: m5.xlarge, replicas: 2}]")

	t.Log("plan shows the changes, and makes none")
	report := w.planHides(0, []string{ocmSecret}, "--integrations", "ocm-machine-pools")
	assert.Equal(t, []string{"update MachinePool/worker (replicas 3 to autoscale 3-6, labels, taints)", "delete MachinePool/spare (with its nodes, once any new pools have theirs)"},
		[]string{report.Changes[0].String(), report.Changes[1].String()})
	assert.Equal(t, []string{
		"add autoscale.max_replicas 6", "add autoscale.min_replicas 3", "add labels.tier web", "remove replicas 3", "remove taints [map[effect:NoSchedule key:a value:]]",
	}, fieldsOf(t, report, "MachinePool/worker"))
	assert.Contains(t, fmt.Sprint(report.Notes), "only new nodes get the changed labels and taints")
	assert.Empty(t, o.Writes())

	t.Log("pools change while the cluster's own API is down, and OCM stumbles")
	w.east.refuse(http.StatusServiceUnavailable, func(*http.Request) bool { return true })
	var calls atomic.Int32
	o.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		status := map[int32]int{1: 503, 3: 429, 6: 502, 8: 429, 10: 500}[calls.Add(1)]
		if status != 0 {
			standin.OCMError(rw, status, "later")
		}
		return status != 0
	})
	f := w.fleet(1)
	testenv.Eventually(t, "the spare pool to go", func() bool { return o.Pool("east", "spare") == nil })
	worker := o.Pool("east", "worker")
	assert.Equal(t, "map[max_replicas:6 min_replicas:3] map[tier:web] []", fmt.Sprint(worker["autoscaling"], worker["labels"], worker["taints"]))
	f.workers[0].await("cluster quarantined")
	w.east.proxy.Intercept(nil)

	t.Log("a cluster that is not listed, or installing, waits")
	f.producer.awaitWait("hosted", "does not list a cluster hosted yet")
	o.Add(standin.OCMCluster{Name: "hosted", Organisation: "org", Hosted: true, State: "installing"})
	f.producer.awaitWait("hosted", "installing")
	o.Edit("hosted", func(c *standin.OCMCluster) { c.State = "ready" })
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	assert.Equal(t, "subnet-chosen", o.Pool("hosted", "workers")["subnet"])

	t.Log("a second pass writes nothing, and its clusters share one new token")
	o.ExpireTokens()
	f.awaitIdle()
	before := len(o.Requests())
	f.resync("east")
	f.resync("hosted")
	var asked []string
	for _, r := range o.Requests()[before:] {
		asked = append(asked, r.Method+" "+r.Path[strings.LastIndex(r.Path, "/"):])
	}
	assert.Equal(t, []string{"GET /machine_pools", "POST /token", "GET /machine_pools", "GET /node_pools"}, asked)

	t.Log("a change that cannot be made is a dead letter at once, and the other pool goes ahead")
	pools("- {id: worker, instance_type: m6i.xlarge, replicas: 9}", "- {id: infra, instance_type: r5.xlarge, replicas: 2}")
	f.producer.verdict(1, w.pushed(f.producer))
	letters := f.producer.letters()
	require.Len(t, letters, 1)
	assert.Equal(t, 1, letters[0].Attempts)
	assert.Contains(t, letters[0].Error, "/clusters/east.yml: machinePools: pool worker: instance_type cannot change")
	assert.Equal(t, worker, o.Pool("east", "worker"))
	assert.NotNil(t, o.Pool("east", "infra"))
	assertHidden(t, f.workers[0].output(), ocmSecret)
}
