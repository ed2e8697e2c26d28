package machinepools_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/internal/machinepools"
	"qfleet/integrations/internal/steptest"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testsite"
)

type fixture struct {
	*steptest.Runner
	site *testsite.Site
	ocm  *standin.OCM
}

func newFixture(t *testing.T, hosted bool, pools ...object) *fixture {
	f := &fixture{site: testsite.New(t), ocm: standin.NewOCM(t, map[string]string{"robot": "the-client-secret"})}
	f.site.OCM(f.ocm.URL, f.ocm.URL+standin.TokenPath)
	f.site.Configure("[clusters.ocm]\nsecret = 'the-client-secret'")
	f.ocm.Add(standin.OCMCluster{Name: "east", Organisation: "org", Hosted: hosted, Pools: pools})
	f.Runner = steptest.New(t, f.site, machinepools.Integration)
	return f
}

func (f *fixture) want(clusterSpec, pools string) steptest.Outcome {
	f.site.Cluster("east", "''", testsite.InOCM, "spec: "+clusterSpec, "machinePools: "+pools)
	f.Load()
	return f.run()
}

func (f *fixture) run() steptest.Outcome { return f.Run(spec.ClusterTarget("east")) }

const (
	classic = "{product: rosa}"
	hosted  = "{product: rosa, hypershift: true}"
)

func machinePool(id string) object { return object{"id": id, "instance_type": "m5", "replicas": 2} }

func TestARenamedMachinePoolOutlivesTheWait(t *testing.T) {
	f := newFixture(t, false, machinePool("old"), machinePool("spare"))
	assert.Equal(t, []string{"delete MachinePool/spare"}, f.want(classic, "[{id: old, instance_type: m5, replicas: 2}]").Did, "nothing is new")

	outcome := f.want(classic, "[{id: new, instance_type: m6, replicas: 2}]")
	assert.Equal(t, []string{"create MachinePool/new (m6, replicas 2)"}, outcome.Did)
	class, due := fault.Classify(outcome.Err)
	assert.Equal(t, fault.Waiting, class)
	assert.WithinDuration(t, f.Now.Add(15*time.Minute), due, 0)

	f.Now = due.Add(-time.Second)
	assert.Empty(t, f.run().Did)
	f.Now = due
	assert.Equal(t, []string{"delete MachinePool/old"}, f.run().Did)

	t.Log("a pool whose creation was not reported is new too")
	f.ocm.Edit("east", func(c *standin.OCMCluster) { c.Pools = append(c.Pools, machinePool("newer")) })
	assert.ErrorContains(t, f.want(classic, "[{id: newer, instance_type: m5, replicas: 2}]").Err, "the new pool newer")
	f.Options = []string{"ocm-machine-pools.replacement-wait=0"}
	f.Load()
	assert.Equal(t, []string{"delete MachinePool/new"}, f.run().Did)
}

func TestARenamedNodePoolOutlivesItsSuccessorsStart(t *testing.T) {
	f := newFixture(t, true, object{"id": "old", "aws_node_pool": object{"instance_type": "m5"}, "replicas": 2})
	assert.Len(t, f.want(hosted, "[{id: new, instance_type: m6, autoscale: {min_replicas: 2, max_replicas: 4}}]").Did, 1)
	f.Now = f.Now.Add(time.Hour)
	assert.EqualError(t, f.run().Err, "delete NodePool/old: waits until pool new has its nodes")
	f.ocm.Edit("east", func(c *standin.OCMCluster) { c.Pools[1]["status"] = object{"current_replicas": 2} })
	assert.Equal(t, []string{"delete NodePool/old"}, f.run().Did)
}

func TestBadInputNamesItsPlace(t *testing.T) {
	f := newFixture(t, false, machinePool("old"))
	outcome := f.want(classic, `[{id: ok, instance_type: m5, replicas: 1, taints: [{key: k, value: "", effect: NoSchedule}]},
  {id: a, instance_type: m5}, {id: b, instance_type: m5, replicas: 1, labels: {n: 1}}, {id: c, instance_type: m5, autoscale: {min_replicas: 3, max_replicas: 2}}]`)
	assert.Equal(t, []string{"create MachinePool/ok (m5, replicas 1)"}, outcome.Did)
	assert.True(t, fault.Is(outcome.Err, fault.Permanent))
	assert.EqualError(t, outcome.Err, `/clusters/east.yml: machinePools: pool a: it needs replicas or autoscale
/clusters/east.yml: machinePools: pool b: labels must map names to text; quote numbers and booleans
/clusters/east.yml: machinePools: pool c: autoscale.min_replicas, 3, is above max_replicas, 2`)
	assert.Empty(t, f.run().Did, "OCM has dropped the taint's empty value")

	assert.ErrorContains(t, f.want("{product: aro}", "[]").Err, `/clusters/east.yml: spec.product: "aro"`)
	f.site.Edit("data/clusters/east.yml", "spec: {product: aro}", "")
	f.Load()
	assert.ErrorContains(t, f.run().Err, "spec.product must be osd or rosa")
	assert.ErrorContains(t, f.want(classic, "[{id: a, replicas: 1}]").Err, "/clusters/east.yml: machinePools[0].instance_type")
	assert.Empty(t, f.Problems, "the cluster's namespaces are not held")
}

func TestOnlyWhatCanSucceedIsRetried(t *testing.T) {
	f := newFixture(t, false, machinePool("a"))
	count := func(method, suffix string, status int, header ...string) (*atomic.Int32, steptest.Outcome) {
		var calls atomic.Int32
		f.ocm.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != method || !strings.HasSuffix(r.URL.Path, suffix) {
				return false
			}
			calls.Add(1)
			w.Header()["Retry-After"] = header
			standin.OCMError(w, status, "no")
			return true
		})
		return &calls, f.want(classic, "[{id: a, instance_type: m5, replicas: 3}]")
	}
	for _, c := range []struct {
		method, suffix string
		status, calls  int
		retryAfter     []string
		class          fault.Class
	}{
		{"GET", "_pools", 403, 1, nil, fault.Retryable},
		{"GET", "_pools", 503, 4, nil, fault.Retryable},
		{"GET", "_pools", 429, 1, []string{"120"}, fault.Waiting},
		{"GET", "_pools", 401, 2, nil, fault.Retryable},
		{"PATCH", "/a", 400, 1, nil, fault.Permanent},
		{"PATCH", "/a", 500, 1, nil, fault.Retryable},
		{"PATCH", "/a", 429, 4, nil, fault.Retryable},
	} {
		calls, outcome := count(c.method, c.suffix, c.status, c.retryAfter...)
		assert.EqualValues(t, c.calls, calls.Load(), c)
		assert.True(t, fault.Is(outcome.Err, c.class), c)
		assert.ErrorContains(t, outcome.Err, fmt.Sprintf("CLUSTERS-MGMT-%d: no", c.status))
	}
}

func TestAListInDoubtChangesNothing(t *testing.T) {
	f := newFixture(t, false, machinePool("a"))
	for _, page := range []any{object{}, "a gateway's page", object{"kind": "MachinePoolList", "total": 2, "items": []object{machinePool("x")}}} {
		f.ocm.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.HasSuffix(r.URL.Path, "_pools") {
				standin.Reply(w, http.StatusOK, page)
			}
			return strings.HasSuffix(r.URL.Path, "_pools")
		})
		require.ErrorContains(t, f.want(classic, "[{id: a, instance_type: m5, replicas: 2}]").Err, "listing the pools")
	}
	assert.Empty(t, f.ocm.Writes())
}

func TestAListThatLosesItsLastPageIsInDoubt(t *testing.T) {
	f := newFixture(t, false)
	f.ocm.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "_pools") {
			return false
		}
		// A deletion between the two requests moves the last pool to the first page.
		page := object{"kind": "MachinePoolList", "total": 100}
		if r.FormValue("page") == "" {
			var items []object
			for i := range 100 {
				items = append(items, machinePool(fmt.Sprint("p", i)))
			}
			page["total"], page["items"] = 101, items
		}
		standin.Reply(w, http.StatusOK, page)
		return true
	})
	require.ErrorContains(t, f.want(classic, "[{id: p100, instance_type: m5, replicas: 2}]").Err, "changed while it was being read")
	assert.Empty(t, f.ocm.Writes())
}

func TestATokenIsRenewedBeforeItExpires(t *testing.T) {
	f := newFixture(t, false, machinePool("a"))
	var issued atomic.Int32
	f.ocm.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == standin.TokenPath {
			standin.Reply(w, http.StatusOK, object{"access_token": fmt.Sprint(issued.Add(1)), "expires_in": -1})
		} else {
			assert.Equal(t, fmt.Sprint("Bearer ", issued.Load()), r.Header.Get("Authorization"))
			standin.Reply(w, http.StatusOK, object{"items": []object{{"id": "a", "name": "east", "state": "ready", "instance_type": "m5"}}})
		}
		return true
	})
	require.NoError(t, f.want(classic, "[{id: a, instance_type: m5, replicas: 0}]").Err)
	assert.EqualValues(t, 2, issued.Load(), "one for each list, with no 401")
}

func TestAWrongSecretIsNotQuoted(t *testing.T) {
	f := newFixture(t, false)
	f.site.Edit("data/ocm/env.yml", "robot", "stranger")
	assert.EqualError(t, f.want(classic, "[]").Err, "listing the clusters of OCM organisation acme: getting a token for the client stranger: "+
		"the token URL answers 401 Unauthorized: unauthorized_client")
}
