package machinepools_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/internal/machinepools"
	"qfleet/integrations/internal/steptest"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/conformance"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testsite"
)

type object = standin.Object

type request struct {
	Method, Path string
	Query, Form  map[string]string
	Body         object
}

type recordedError struct {
	Code, Pool string
	AbortsRun  bool `json:"aborts_run"`
}

type recording struct {
	Name          string
	UpstreamFault bool `json:"upstream_fault"`
	DryRun        bool `json:"dry_run"`
	Cluster       object
	OCM           struct {
		Clusters []struct{ ID, Name, State string }
		Pools    []object
		Fail     *struct {
			Method     string
			PathSuffix string `json:"path_suffix"`
			Status     int
			Body       object
		}
	}
	Expected struct {
		Reads, Writes []request
		Errors        []recordedError
	}
}

// What our errors say where upstream's had a code.
var wording = map[string]string{
	"immutable-instance-type": "instance_type cannot change", "immutable-subnet": "subnet cannot change",
	"undeletable-pool": "cannot be deleted from an OSD cluster", "would-delete-last-pools": "must keep its last pool",
	"min-above-max": "is above max_replicas", "replicas-and-autoscale": "both replicas and autoscale",
}

func TestConformanceMachinePools(t *testing.T) {
	var file struct {
		Vault map[string]map[string]string
		Cases []recording
	}
	conformance.Load(t, "machine-pools.json", &file)
	require.NotEmpty(t, file.Cases)
	for _, c := range file.Cases {
		t.Run(c.Name, func(t *testing.T) {
			server, runner := c.setUp(t, file.Vault)
			target := spec.ClusterTarget(fmt.Sprint(c.Cluster["name"]))
			outcome := runner.Run(target)
			c.checkReads(t, server.Requests())

			// Upstream's faults: it writes to a cluster that is not ready, and crashes on an unknown one.
			if runner.Specs[target] != nil && !slices.ContainsFunc(c.OCM.Clusters, func(listed struct{ ID, Name, State string }) bool {
				return listed.Name == target.Cluster && listed.State == "ready"
			}) {
				assert.True(t, fault.Waits(outcome.Err), "%v", outcome.Err)
				assert.Empty(t, server.Writes())
				return
			}
			if fault.Is(outcome.Err, fault.Waiting) { // And it deletes a pool before its successor has nodes.
				server.Edit(target.Cluster, func(cluster *standin.OCMCluster) {
					for _, pool := range cluster.Pools {
						delete(pool, "status")
					}
				})
				runner.Now = runner.Now.Add(time.Hour)
				outcome = runner.Run(target)
			}
			if c.OCM.Fail != nil {
				assert.ErrorContains(t, outcome.Err, fmt.Sprint(c.OCM.Fail.Body["reason"]))
				assert.False(t, slices.ContainsFunc(server.Writes(), func(r standin.Request) bool {
					return r.Method == http.MethodDelete && c.OCM.Fail.Method != r.Method
				}))
				return
			}
			c.checkErrors(t, outcome.Err)
			c.checkWrites(t, server.Writes())
			if before := len(server.Writes()); !c.DryRun {
				runner.Run(target)
				assert.Empty(t, server.Writes()[before:], "a second pass")
			}
		})
	}
}

func (c *recording) setUp(t *testing.T, vault map[string]map[string]string) (*standin.OCM, *steptest.Runner) {
	clients := map[string]string{}
	for _, r := range c.Expected.Reads {
		if r.Form != nil {
			clients[r.Form["client_id"]] = r.Form["client_secret"]
		}
	}
	server, site := standin.NewOCM(t, clients), testsite.New(t)
	for path, fields := range vault {
		site.Configure("[%s]", strings.ReplaceAll(path, "/", "."))
		for name, value := range fields {
			site.Configure("%s = %q", name, value)
		}
	}
	// The recorded hosts are replaced, so that nothing but the stand-in is asked.
	write := func(path, schema string, fields object) object {
		fields = maps.Clone(fields)
		fields["$schema"] = schema
		for key, address := range map[string]string{"url": server.URL, "accessTokenUrl": server.URL + standin.TokenPath} {
			if fields[key] != nil {
				fields[key] = address
			}
		}
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		site.Write("data"+path, string(text))
		return object{"$ref": path}
	}
	cluster := object{"serverUrl": "", "auth": []any{}}
	maps.Copy(cluster, c.Cluster)
	org, _ := c.Cluster["ocm"].(object)
	if env, ok := org["environment"].(object); ok {
		org["environment"] = write("/ocm-environment.json", "/openshift/openshift-cluster-manager-environment-1.yml", env)
		cluster["ocm"] = write("/ocm.json", "/openshift/openshift-cluster-manager-1.yml", org)
	}
	write("/cluster.json", "/openshift/cluster-1.yml", cluster)

	clusterSpec, _ := c.Cluster["spec"].(object)
	for _, listed := range c.OCM.Clusters {
		server.Add(standin.OCMCluster{
			ID: listed.ID, Name: listed.Name, State: listed.State, Organisation: fmt.Sprint(org["orgId"]),
			Hosted: clusterSpec["product"] == "rosa" && clusterSpec["hypershift"] == true, Pools: c.pools(),
		})
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		fail := c.OCM.Fail
		if fail == nil || r.Method != fail.Method || !strings.HasSuffix(r.URL.Path, fail.PathSuffix) {
			return false
		}
		standin.Reply(w, fail.Status, fail.Body)
		return true
	})
	runner := steptest.New(t, site, machinepools.Integration)
	require.Empty(t, runner.Problems)
	runner.DryRun = c.DryRun
	return server, runner
}

func (c *recording) pools() (pools []object) {
	for _, pool := range c.OCM.Pools {
		pools = append(pools, maps.Clone(pool))
	}
	return pools
}

// checkReads requires upstream's reads, but for the order that we ask for, and
// for the pools of a cluster that is not ready.
func (c *recording) checkReads(t *testing.T, requests []standin.Request) {
	var got []request
	for _, r := range requests {
		read, values := request{Method: r.Method, Path: r.Path}, map[string]string{}
		if r.Path == standin.TokenPath {
			r.Query, _ = url.ParseQuery(r.Body)
			read.Form = values
		} else if read.Query = values; r.Method != http.MethodGet {
			continue
		}
		for key := range r.Query {
			values[key] = r.Query.Get(key)
		}
		delete(values, "order")
		got = append(got, read)
	}
	want := slices.Clone(c.Expected.Reads)
	for i := range want {
		if want[i].Form != nil {
			want[i].Path = standin.TokenPath
		}
	}
	if len(c.OCM.Clusters) > 0 && c.OCM.Clusters[0].State != "ready" {
		want = slices.DeleteFunc(want, func(r request) bool { return strings.HasSuffix(r.Path, "_pools") })
	}
	if c.OCM.Fail == nil || c.OCM.Fail.Method != http.MethodGet {
		assert.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
	}
}

func (c *recording) checkErrors(t *testing.T, err error) {
	// Upstream's fault: it holds the subnet that OCM chose against a pool that names none.
	want := slices.DeleteFunc(slices.Clone(c.Expected.Errors), func(e recordedError) bool {
		return e.Code == "immutable-subnet" && c.declared(e.Pool)["subnet"] == nil
	})
	if len(want) == 0 {
		require.NoError(t, err)
		return
	}
	require.True(t, fault.Is(err, fault.Permanent), "%v", err)
	if !c.aborted() {
		assert.Len(t, strings.Split(err.Error(), "\n"), len(want))
	}
	for _, e := range want {
		assert.Regexp(t, "pool "+e.Pool+".*"+wording[e.Code], err.Error())
	}
}

func (c *recording) aborted() bool {
	return slices.ContainsFunc(c.Expected.Errors, func(e recordedError) bool { return e.AbortsRun })
}

func (c *recording) declared(id string) (found object) {
	pools, _ := c.Cluster["machinePools"].([]any)
	for _, item := range pools {
		if pool, _ := item.(object); pool["id"] == id {
			found = pool
		}
	}
	return found
}

func (c *recording) checkWrites(t *testing.T, requests []standin.Request) {
	var got, want, methods []string
	for _, r := range requests {
		write := request{Method: r.Method, Path: r.Path}
		if r.Body != "" {
			require.NoError(t, json.Unmarshal([]byte(r.Body), &write.Body))
		}
		got, methods = append(got, write.spelled()), append(methods, r.Method)
	}
	rank := []string{http.MethodPost, http.MethodPatch, http.MethodDelete}
	assert.True(t, slices.IsSortedFunc(methods, func(a, b string) int { return slices.Index(rank, a) - slices.Index(rank, b) }), methods)

	for _, write := range c.Expected.Writes {
		// A step with an error deletes nothing.
		if write.Method == http.MethodDelete && len(c.Expected.Errors) > 0 || write.Method == http.MethodPatch && !c.mend(write.Body) {
			continue
		}
		want = append(want, write.spelled())
	}
	if c.aborted() { // Upstream's fault: one invalid pool stops the others.
		assert.Subset(t, got, want)
		assert.NotContains(t, methods, http.MethodDelete)
		return
	}
	assert.ElementsMatch(t, want, got)
}

// mend puts right a PATCH of upstream's, and reports whether it changes anything.
func (c *recording) mend(patch object) bool {
	live := c.OCM.Pools[slices.IndexFunc(c.OCM.Pools, func(pool object) bool { return pool["id"] == patch["id"] })]
	if taints, _ := live["taints"].([]any); patch["taints"] == nil && len(taints) > 0 {
		patch["taints"] = []any{}
	}
	return slices.ContainsFunc([]string{"replicas", "autoscaling", "labels", "taints"}, func(key string) bool {
		return meaning(patch[key]) != meaning(live[key])
	})
}

// meaning spells a value without its order, its kind, and what is empty.
func meaning(value any) string {
	var parts []string
	switch value := value.(type) {
	case nil:
	case object:
		for key, inner := range value {
			if key != "kind" && meaning(inner) != "" {
				parts = append(parts, key+"="+meaning(inner))
			}
		}
	case []any:
		for _, item := range value {
			parts = append(parts, "("+meaning(item)+")")
		}
	default:
		return fmt.Sprint(value)
	}
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

// spelled leaves out what is not in the API model: nulls, and the cluster's name.
func (r request) spelled() string {
	body := maps.Clone(r.Body)
	maps.DeleteFunc(body, func(key string, value any) bool { return value == nil || key == "cluster" })
	text, _ := json.Marshal(body)
	return r.Method + " " + r.Path + " " + string(text)
}
