package check_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/check/builtin"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// tree has the entries of a checkout by name.
type tree map[string]*bundle.Entry

func (tr tree) write(name string, lines ...string) {
	tr[name] = bundle.NewEntry(name, []byte(strings.Join(lines, "\n")))
}

func (tr tree) role(path, name string) {
	tr.write("data"+path, "$schema: /access/role-1.yml", "name: "+name)
}

func (tr tree) user(name, role string) {
	tr.write("data/"+name+".yml", "$schema: /access/user-1.yml", "org_username: "+name, "github_username: "+name, "roles: [{$ref: "+role+"}]")
}

func (tr tree) shared(name, resource string) {
	tr.write("data/"+name+".yml", "$schema: /openshift/shared-resources-1.yml", "openshiftResources: [{provider: resource, path: "+resource+"}]")
}

func (tr tree) bundle(t testing.TB) *bundle.Bundle {
	t.Helper()
	entries := slices.SortedFunc(maps.Values(tr), func(a, b *bundle.Entry) int { return strings.Compare(a.Name, b.Name) })
	b, err := bundle.Assemble("tree", schema.Builtin(), entries)
	require.NoError(t, err)
	return b
}

var builtinRules = builtin.New(schema.Builtin())

func said(found []diagnostic.Diagnostic) (lines []string) {
	for _, d := range found {
		lines = append(lines, string(d.Severity)+" "+d.String())
	}
	return lines
}

func TestWhoIsBlamedForAReference(t *testing.T) {
	const dangling = `error data/u.yml:4:10: roles[0]: $ref "/teams/r.yml" does not exist below data/`
	for name, test := range map[string]struct {
		entry *bundle.Entry
		want  []string
	}{
		"unreadable": {bundle.NewEntry("data/teams/r.yml", []byte("- a")), []string{"error data/teams/r.yml:1:1: a datafile must be a mapping"}},
		"empty":      {bundle.NewEntry("data/teams/r.yml", nil), []string{"error data/teams/r.yml:1: the file is empty; delete it if that is meant"}},
		"only comments": {bundle.NewEntry("data/teams/r.yml", []byte("# off")), []string{
			"warning data/teams/r.yml:1: skipped: it has only comments",
			dangling + "; data/teams/r.yml is skipped: it has only comments",
		}},
		"misnamed": {bundle.MisnamedEntry("data/teams/r.YML"), []string{
			"warning data/teams/r.YML:1: skipped: a datafile's name ends in .yml, .yaml or .json, in lower case",
			dangling + "; data/teams/r.YML is skipped: a datafile's name ends in .yml, .yaml or .json, in lower case",
		}},
		"in a linked directory": {bundle.LinkedDirEntry("data/teams"), []string{
			"warning data/teams:1: skipped: a link to a directory is not followed",
			dangling + "; data/teams is skipped: a link to a directory is not followed",
		}},
		"beside an unreadable one": {bundle.NewEntry("data/teams/r.json", []byte("[]")), []string{
			"error data/teams/r.json:1:1: a datafile must be a mapping", dangling,
		}},
	} {
		tr := tree{test.entry.Name: test.entry}
		tr.user("u", "/teams/r.yml")
		assert.Equal(t, test.want, said(check.NewEngine(builtinRules).Check(tr.bundle(t))), name)
	}
}

func TestAMisspeltSchemaIsTheFaultOfItsOwnFile(t *testing.T) {
	tr := tree{}
	tr.user("u", "/r.yml")
	tr.write("data/r.yml", "$schema: /access/roles-1.yml")
	found := check.NewEngine(builtinRules).Check(tr.bundle(t))
	require.Len(t, found, 1)
	assert.Equal(t, "data/r.yml", found[0].File)

	found = check.NewEngine(builtin.References(schema.Builtin())).Check(tr.bundle(t))
	require.Len(t, found, 1)
	assert.Equal(t, "data/u.yml", found[0].File, "where it is not reported, someone must be")
}

func TestAnUnreadableResourceIsTheErrorOfWhoNamesIt(t *testing.T) {
	tr := tree{}
	tr.shared("s", "/logo.png")
	tr.write("resources/logo.png", "\xff")
	assert.Equal(t, []string{
		`error data/s.yml:2:43: openshiftResources[0].path: "/logo.png" does not exist below resources/; resources/logo.png is skipped: a resource must be UTF-8 text`,
		"warning resources/logo.png:1:1: skipped: a resource must be UTF-8 text",
	}, said(check.NewEngine(builtinRules).Check(tr.bundle(t))))
}

func TestAMessageNamesAFewOfManyRivals(t *testing.T) {
	tr := tree{}
	for i := range 7 {
		tr.role(fmt.Sprintf("/%d.yml", i), "same")
	}
	found := said(check.NewEngine(builtinRules).Check(tr.bundle(t)))
	require.Len(t, found, 7)
	assert.Equal(t, `error data/1.yml:2:1: "same" is also the name of a role, in data/0.yml, data/2.yml, data/3.yml and 3 more`, found[1])
	assert.Equal(t, `error data/6.yml:2:1: "same" is also the name of a role, in data/0.yml, data/1.yml, data/2.yml and 3 more`, found[6])
}

// spy notes the files that are examined.
type spy struct {
	check.Rules
	mu   sync.Mutex
	seen []string
}

func (s *spy) Datafile(f *bundle.File, others check.Others) check.Report {
	s.mu.Lock()
	s.seen = append(s.seen, f.Path)
	s.mu.Unlock()
	return s.Rules.Datafile(f, others)
}

func TestAFileIsExaminedAgainOnlyIfItOrAnAnswerHasChanged(t *testing.T) {
	tr, rules := tree{}, &spy{Rules: builtinRules}
	engine := check.NewEngine(rules)
	examined := func() []string {
		rules.seen = nil
		engine.Check(tr.bundle(t))
		return slices.Sorted(slices.Values(rules.seen))
	}
	tr.role("/r.yml", "r")
	tr.user("u", "/r.yml")
	tr.user("broken", "/nowhere.yml")
	tr.shared("s", "/map.yml")
	tr.write("resources/map.yml", "a")
	assert.Len(t, examined(), 4)
	assert.Empty(t, examined())

	tr.role("/r.yml", "renamed")
	tr.write("resources/map.yml", "b")
	assert.Equal(t, []string{"/r.yml"}, examined())

	tr.role("/nowhere.yaml", "renamed")
	assert.Equal(t, []string{"/nowhere.yaml"}, examined(), "a suggestion or a rival needs no examination")

	delete(tr, "data/r.yml")
	delete(tr, "resources/map.yml")
	assert.Equal(t, []string{"/s.yml", "/u.yml"}, examined())
}

// curious has the faults that the built-in rules never have: in a resource, and by another file's content.
type curious struct{ check.Rules }

func (c curious) Datafile(f *bundle.File, others check.Others) check.Report {
	report := c.Rules.Datafile(f, others)
	if other := others.Datafile("/r0.yml"); other != nil && other.Value().Get("name").Is(bundle.String) && f.Path == "/u0.yml" {
		report.Diagnostics = append(report.Diagnostics, diagnostic.Diagnostic{Severity: diagnostic.Warning, Message: other.Value().Get("name").Text})
	}
	return report
}

func (curious) Resource(f *bundle.File) []diagnostic.Diagnostic {
	switch content := f.Value().Get("content").Text; {
	case strings.Contains(content, "bad"):
		return []diagnostic.Diagnostic{{Severity: diagnostic.Error, Code: diagnostic.Schema, At: diagnostic.Path{{Key: "bad"}}, Message: "is\nbad"}}
	case content == "panic":
		panic("oops")
	}
	return nil
}

func TestResourcesHaveLinesAndAPanicFailsOneFile(t *testing.T) {
	tr := tree{}
	tr.write("resources/a.yml", "good: 1", "bad: 2")
	tr.write("resources/b.yml", "panic")
	assert.Equal(t, []string{
		`error resources/a.yml:2:1: is\nbad`,
		"error resources/b.yml:1:1: the file cannot be checked: qfleet has a bug: panic: oops",
	}, said(check.NewEngine(curious{builtinRules}).Check(tr.bundle(t))))
}

func TestAnyHistoryGivesWhatAFreshEngineGives(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(format string) string { return fmt.Sprintf(format, random.IntN(4)) }
		tr := tree{}
		edits := []func(){
			func() { tr.role(pick("/r%d.yml"), pick("name%d")) },
			func() { tr.role(pick("/teams/r%d.yml"), pick("name%d")) },
			func() {
				tr.write(pick("data/r%d.yml"), "# moved down", "$schema: /access/role-1.yml", pick("name: name%d"))
			},
			func() { tr.write(pick("data/r%d.yml"), "$schema: /access/roles-1.yml") },
			func() { tr.write(pick("data/r%d.yml"), "$schema: /other-1.yml") },
			func() {
				tr.write(pick("data/r%d.yml"), []string{"", "# off", "[", "$schema: a\n$schema: b"}[random.IntN(4)])
			},
			func() { tr.user(pick("u%d"), pick("/r%d.yml")) },
			func() { tr.shared(pick("s%d"), pick("/m%d.yml")) },
			func() { tr.write(pick("resources/m%d.yml"), []string{"good", "bad: 1", "\xff"}[random.IntN(3)]) },
			func() { delete(tr, pick("data/r%d.yml")) },
			func() { delete(tr, pick("data/teams/r%d.yml")) },
			func() { delete(tr, pick("data/u%d.yml")) },
			func() { delete(tr, pick("resources/m%d.yml")) },
		}
		rules := curious{builtinRules}
		engine := check.NewEngine(rules)
		for round := range 200 {
			for range 1 + random.IntN(3) {
				edits[random.IntN(len(edits))]()
			}
			b := tr.bundle(t)
			require.Equal(t, check.NewEngine(rules).Check(b), engine.Check(b), "seed %d, round %d", seed, round)
		}
	}
}
