//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func manyConfigMaps(n int) (manifests []string) {
	for i := range n {
		manifests = append(manifests, testsite.ConfigMap(fmt.Sprint("c", i), i))
	}
	return manifests
}

func manyNamespaces(w *world, n int) {
	for i := range n {
		w.Resources("east", fmt.Sprint("n", i), "ConfigMap", manyConfigMaps(2)...)
	}
}

const configMapHead = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"

var shapes = []struct {
	name  string
	usual int
	write func(w *world, n int) (command []string)
}{
	{"nothing", 0, func(w *world, _ int) []string { return w.rendering() }},
	{"checkout", 1000, func(w *world, n int) []string {
		manyNamespaces(w, n)
		return w.rendering()
	}},
	{"bundle", 1000, func(w *world, n int) []string {
		manyNamespaces(w, n)
		w.Commit()
		return []string{"render", "--bundle", w.Bundle}
	}},
	{"file", 20_000, func(w *world, n int) []string {
		return asResource(configMapHead + "data:\n  text: |\n" + numbered("    line %040d\n", n))(w)
	}},
	{"map", 10_000, func(w *world, n int) []string {
		return asResource(configMapHead + "data:\n" + numbered("  key%d: value\n", n))(w)
	}},
	{"list", 10_000, func(w *world, n int) []string {
		return asResource(configMapHead + "items:\n" + numbered("- {name: n%d}\n", n))(w)
	}},
	{"datafile", 10_000, func(w *world, n int) []string {
		args := asTemplate("{{ list | length }} {{ map | length }}")(w)
		w.Edit("data"+testsite.NamespaceFile("east", "web"), ".j2}", ".j2, variables: {list: ["+numbered("i%d, ", n)+"], map: {"+numbered("k%d: v, ", n)+"}}}")
		return args
	}},
	{"template", 5000, func(w *world, n int) []string {
		return asTemplate(numbered("{%% set v%d = 1 %%}{{ v%[1]d }}\n    ", n))(w)
	}},
	{"loop", 10_000, func(w *world, n int) []string {
		return asTemplate(fmt.Sprintf("{%% set seen = {} %%}{%% for i in range(%d) %%}{{ seen.setdefault('k' ~ i, loop.revindex) }}\n    {%% endfor %%}", n))(w)
	}},
	{"resources", 1000, func(w *world, n int) []string {
		w.Resources("east", "web", "ConfigMap", manyConfigMaps(n)...)
		return w.rendering()
	}},
	{"templates", 1000, func(w *world, n int) []string {
		w.Write("resources/t.j2", testsite.ConfigMap("'{{ name }}'", "{{ resource.namespace.name }}"))
		w.Namespace("east", "web", "managedResourceTypes: [ConfigMap]", "openshiftResources:",
			numbered("- {provider: resource-template, path: /t.j2, variables: {name: c%d}}\n", n))
		return w.rendering()
	}},
	// A pass over one namespace whose objects are all on the cluster.
	{"cluster", 500, func(w *world, n int) []string {
		w.addCluster("west", testenv.SharedCluster(w.t, 0))
		w.Resources("west", "t"+strings.ToLower(rand.Text()[:8]), "ConfigMap", manyConfigMaps(n)...)
		w.once(0)
		return []string{"up", "--once", "--bundle", w.Checkout, "--config", w.Config}
	}},
}

// BenchmarkGrowth runs qfleet on each shape of input, at a usual size and ten
// times that. It reports CPU time, which other work on the machine hardly changes.
func BenchmarkGrowth(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range slices.Compact([]int{shape.usual, 10 * shape.usual}) {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				args := shape.write(offlineSite(b), n)
				var cpu time.Duration
				var peak int64
				for b.Loop() {
					cmd := command(b.Context(), args)
					peak = max(peak, runForPeak(b, cmd))
					cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
				b.ReportMetric(float64(peak>>10), "peak-MiB")
			})
		}
	}
}

// runForPeak returns the most resident memory that a command had, in KiB.
func runForPeak(b *testing.B, cmd *exec.Cmd) int64 {
	// Linux starts a child's figure at its parent's peak, so that is made small first.
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	require.NoError(b, cmd.Run(), "%s", &stderr)
	return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
}
