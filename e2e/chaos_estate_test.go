//go:build chaos

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

// edition is what one bundle wants of a namespace. Each of its ConfigMaps holds the bundle's number.
type edition struct {
	number     int
	published  time.Time
	configMaps []string
	// secret is a version in Vault.
	secret int
}

// tenant is a namespace, and all that it has been.
type tenant struct {
	cluster, name string
	on            *cluster
	editions      []edition
}

// estate changes at random, and checks the clusters against its own history.
type estate struct {
	*world
	vault   *vault
	random  *rand.Rand
	tenants []*tenant
	bundles [][]byte
}

const vaultValue, secretVersions = "what-only-vault-and-the-cluster-know-", 10

func newEstate(w *world, seed uint64) *estate {
	e := &estate{world: w, vault: w.withVault(), random: rand.New(rand.NewPCG(seed, 0))}
	west := w.addCluster("west", testenv.SharedCluster(w.t, 1))
	for i, name := range []string{"east", "west"} {
		c := []*cluster{w.east, west}[i]
		e.vault.Put(w.t, "clusters/"+name+"/bot", map[string]any{"server": c.proxy.URL, "token": testenv.TracedToken})
		for n := range 6 {
			e.tenants = append(e.tenants, &tenant{cluster: name, name: w.nth(n), on: c})
		}
	}
	for version := 1; version <= secretVersions; version++ {
		e.vault.Put(w.t, "kv2/app/db", map[string]any{"password": fmt.Sprint(vaultValue, version)})
	}
	e.change(len(e.tenants))
	return e
}

// change publishes a bundle in which so many tenants differ.
func (e *estate) change(tenants int) {
	number := len(e.bundles) + 1
	for _, i := range e.random.Perm(len(e.tenants))[:tenants] {
		t := e.tenants[i]
		next := edition{number: number, published: time.Now(), configMaps: []string{"always"}, secret: 1 + e.random.IntN(secretVersions)}
		for _, name := range []string{"a", "b", "c"} {
			if e.random.IntN(3) > 0 {
				next.configMaps = append(next.configMaps, name)
			}
		}
		var manifests []string
		for _, name := range next.configMaps {
			manifests = append(manifests, configMap(name, number))
		}
		e.Resources(t.cluster, t.name, "ConfigMap", manifests...)
		file := "data/namespaces/" + t.cluster + "/" + t.name + ".yml"
		e.Write(file, e.Read(file), fmt.Sprintf("- {provider: vault-secret, path: kv2/app/db, version: %d}", next.secret))
		t.editions = append(t.editions, next)
	}
	e.bundles = append(e.bundles, e.CommitAt(e.commit(number), time.Unix(1_800_000_000+int64(number), 0)))
}

func (e *estate) commit(number int) string { return fmt.Sprintf("%08d", number) }

func (e *estate) newest() string { return e.commit(len(e.bundles)) }

// checkClusters requires that they equal the last bundle.
func (e *estate) checkClusters() {
	for _, t := range e.tenants {
		last, wanted, live := t.editions[len(t.editions)-1], map[string]string{}, map[string]string{}
		for _, name := range last.configMaps {
			wanted[name] = fmt.Sprint(last.number)
		}
		items, _ := t.on.get("/api/v1/namespaces/" + t.name + "/configmaps")["items"].([]any)
		for _, item := range items {
			object := manifest.Live(item.(map[string]any))
			live[object.Name()] = object.String("data", "value")
		}
		assert.Equal(e.t, wanted, live, "%s/%s", t.cluster, t.name)
		assert.Equal(e.t, fmt.Sprint(vaultValue, last.secret), t.on.secret(t.name, "db", "password"), "%s/%s", t.cluster, t.name)
	}
}

// checkHistory requires that no object went back, and that nothing wanted was deleted.
func (e *estate) checkHistory() {
	traces, counts := map[*cluster][]testenv.Write{}, map[string]int{}
	for _, t := range e.tenants {
		if traces[t.on] == nil {
			traces[t.on] = t.on.Trace(e.t)
		}
		writes := slices.DeleteFunc(slices.Clone(traces[t.on]), func(w testenv.Write) bool { return w.Namespace != t.name })
		require.NotEmpty(e.t, writes)
		for i, write := range writes {
			where := fmt.Sprintf("%s %s/%s/%s at %s", write.Verb, t.cluster, t.name, write.Name, write.Ended.Format(time.StampMilli))
			inNamespace, inObject := newestBefore(writes[:i], write)
			switch counts[write.Verb]++; {
			case write.Verb == "delete":
				assert.True(e.t, write.Resource == "configmaps" && slices.ContainsFunc(t.editions, func(ed edition) bool {
					return ed.number >= inNamespace && ed.published.Before(write.Ended) && !slices.Contains(ed.configMaps, write.Name)
				}), "%s: it is wanted by every bundle since %d", where, inNamespace)
			case write.Resource != "configmaps":
			case write.Verb == "create" && numberOf(write) < inNamespace:
				counts["late create"]++
			default:
				assert.GreaterOrEqual(e.t, numberOf(write), inObject, "%s: it went back", where)
			}
		}
	}
	e.t.Logf("%d bundles; writes: %s", len(e.bundles), tally(counts))
}

func numberOf(write testenv.Write) int {
	number, _ := strconv.Atoi(write.Data["value"]) // 0 for what is no ConfigMap.
	return number
}

// newestBefore gives the newest bundle that had reached a write's namespace, and its object, when it began.
func newestBefore(earlier []testenv.Write, write testenv.Write) (inNamespace, inObject int) {
	for _, other := range earlier {
		if other.Ended.Before(write.Began) {
			if inNamespace = max(inNamespace, numberOf(other)); other.Name == write.Name {
				inObject = max(inObject, numberOf(other))
			}
		}
	}
	return inNamespace, inObject
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(name, " ", counts[name]))
	}
	return strings.Join(parts, ", ")
}
