package main

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"qfleet/internal/bundle"
)

func parse(t *testing.T, c commit) *bundle.Bundle {
	t.Helper()
	b, err := bundle.Parse("bundle.json", c.text)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Figures from different days compare only while the estate keeps its size.
func TestEstateHasItsDocumentedSize(t *testing.T) {
	c := generate(layout{namespaces: 1000, servers: []string{"https://127.0.0.1:1"}}).commit()
	if megabytes := float64(len(c.text)) / 1e6; megabytes < 3.7 || megabytes > 4.3 {
		t.Errorf("the bundle has %.2f MB, want about 4", megabytes)
	}
	b := parse(t, c)
	files := b.Datafiles.OfSchema("/openshift/namespace-1.yml")
	if len(files) != 1000 {
		t.Fatalf("the bundle has %d namespaces, want 1000", len(files))
	}
	uses := func(f *bundle.File) int { return len(f.Value().Get("openshiftResources").Members) }
	shared := uses(b.Datafiles.Get("/shared/baseline.yml"))
	for _, f := range files {
		if objects := uses(f) + shared; objects != objectsPerNamespace {
			t.Fatalf("%s has %d objects, want %d", f.Path, objects, objectsPerNamespace)
		}
	}
}

func TestCommitChangesOnlyTheNamedConfigMap(t *testing.T) {
	repo := generate(layout{namespaces: 30, servers: []string{"https://127.0.0.1:1", "https://127.0.0.1:2"}})
	before := parse(t, repo.commit())
	after := parse(t, repo.commit(7))

	var changed []string
	for _, pair := range [][2]*bundle.Files{{&before.Datafiles, &after.Datafiles}, {&before.Resources, &after.Resources}} {
		for _, f := range pair[1].All() {
			if old := pair[0].Get(f.Path); old == nil || !bytes.Equal(old.Raw, f.Raw) {
				changed = append(changed, f.Path)
			}
		}
	}
	if want := []string{configPath(7)}; !slices.Equal(changed, want) {
		t.Errorf("changed %v, want %v", changed, want)
	}
	if after.Commit == before.Commit || after.Timestamp <= before.Timestamp {
		t.Errorf("commit %s at %s does not follow %s at %s", after.Commit, after.Timestamp, before.Commit, before.Timestamp)
	}
}

func TestPercentileIsAMeasuredTime(t *testing.T) {
	var s samples
	for d := time.Duration(100); d > 0; d-- {
		s = append(s, d)
	}
	for p, want := range map[float64]time.Duration{0: 1, 50: 50, 99: 99, 100: 100} {
		if got := s.percentile(p); got != want {
			t.Errorf("percentile %v is %d, want %d", p, got, want)
		}
	}
}
