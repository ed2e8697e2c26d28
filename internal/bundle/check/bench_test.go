package check_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
)

const namespaces = 10_000

// namespace writes one with ten resources, three of them its own.
func (tr tree) namespace(i int, cluster string, more ...string) {
	lines := []string{
		"$schema: /openshift/namespace-1.yml", fmt.Sprint("name: ns", i), "description: one of many", "labels: {team: shop}",
		"cluster: {$ref: " + cluster + "}", "environment: {$ref: /env.yml}", "managedRoles: true", "glitchtipProjects: []",
		"managedResourceTypes: [ConfigMap, Deployment, Service]", "openshiftResources:",
	}
	for n := range 10 {
		path := fmt.Sprintf("/common/%d.yml.j2", n)
		if n < 3 {
			path = fmt.Sprintf("/ns%d/%d.yml.j2", i, n)
		}
		tr.write("resources"+path, "kind: ConfigMap")
		lines = append(lines, "- {provider: resource-template, type: jinja2, path: "+path+", variables: {size: 1}}")
	}
	tr.write(fmt.Sprintf("data/services/app%d/production.yml", i), strings.Join(append(lines, more...), "\n"))
}

// estate has so many namespaces that each refer to another missing file.
func estate(broken int) tree {
	tr := tree{}
	tr.write("data/env.yml", "$schema: /app-sre/environment-1.yml", "name: production")
	tr.write("data/cluster.yml", "$schema: /openshift/cluster-1.yml", "name: east", "serverUrl: https://east.example.com")
	for i := range namespaces {
		tr.namespace(i, "/cluster.yml")
	}
	for i := range broken {
		tr.namespace(i, fmt.Sprintf("/gone/%d.yml", i))
	}
	return tr
}

func BenchmarkFirstCheck(b *testing.B) {
	for _, broken := range []int{0, 3000} {
		b.Run(fmt.Sprint("broken=", broken), func(b *testing.B) {
			tr := estate(broken)
			for b.Loop() {
				b.StopTimer()
				fresh := tr.bundle(b)
				b.StartTimer()
				require.Len(b, check.NewEngine(builtinRules).Check(fresh), broken)
			}
		})
	}
}

// BenchmarkOneChange adds or removes a namespace. Its first case is bundle.Different alone.
func BenchmarkOneChange(b *testing.B) {
	commits := func(broken int) [2]*bundle.Bundle {
		tr := estate(broken)
		before := tr.bundle(b)
		tr.namespace(namespaces, "/cluster.yml")
		return [2]*bundle.Bundle{before, tr.bundle(b)}
	}
	b.Run("comparison", func(b *testing.B) {
		pair := commits(0)
		for i := 0; b.Loop(); i++ {
			before, after := pair[i%2], pair[(i+1)%2]
			require.Len(b, maps.Collect(bundle.Different(&before.Datafiles, &after.Datafiles)), 1)
			require.NotEmpty(b, maps.Collect(bundle.Different(&before.Resources, &after.Resources)))
		}
	})
	for _, broken := range []int{0, 3000} {
		b.Run(fmt.Sprint("broken=", broken), func(b *testing.B) {
			pair, engine := commits(broken), check.NewEngine(builtinRules)
			engine.Check(pair[1])
			for i := 0; b.Loop(); i++ {
				require.Len(b, engine.Check(pair[i%2]), broken)
			}
		})
	}
}
