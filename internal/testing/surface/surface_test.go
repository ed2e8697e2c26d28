package surface

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sample is a small module. Its file of package inner is internal.
var sample = map[string]string{
	"go.mod": "module qfleet\n\ngo 1.26\n",
	"messages/messages.go": `package messages

import (
	"encoding/json"

	inner "qfleet/internal/first"
)

const Limit = 8

type Queue struct{ Spec *inner.Spec }

type Store interface{ Get(key string) error }

func (q Queue) Put(name string, all ...inner.Spec) error { encode(record{}); return nil }

func encode[T any](body T) { json.Marshal(body) }

type record struct {
	Key  string ` + "`json:\"key\"`" + `
	Size int ` + "`json:\"size,omitempty\"`" + `
	Kind inner.Kind
}
`,
	"internal/first/inner.go": `package inner

type Spec struct {
	base
	Parts []Part
}

type base struct{ Promoted int }

type Part struct{ Name string }

func (p *Part) Step() string { return "" }

type Kind string

const Namespace Kind = "namespace"

func Unreachable() {}
`,
}

// loadSample replaces text, given as pairs of old and new, in the sample's paths and files.
func loadSample(t *testing.T, pairs ...string) *Source {
	dir, edit := t.TempDir(), strings.NewReplacer(pairs...)
	for path, text := range sample {
		path = filepath.Join(dir, edit.Replace(path))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(edit.Replace(text)), 0o600))
	}
	source, err := Load(dir)
	require.NoError(t, err)
	return source
}

func TestOnlyWhatBreaksACallerOrARecordIsABreak(t *testing.T) {
	pinned := loadSample(t)
	for name, c := range map[string]struct {
		edits []string
		// broken is part of the report, or empty if there is none.
		broken string
	}{
		"a package moves":            {edits: []string{"internal/first", "internal/core/second"}},
		"private names change":       {edits: []string{"Part ", "Share ", "Part\n", "Share\n", "Part)", "Share)", "record", "row", "name string", "n string", "Unreachable", "Other"}},
		"fields and names are added": {edits: []string{"Name string", "Name, More string", "Kind inner.Kind", "New bool; Kind inner.Kind", "const Limit", "const Other, Limit", "= 8", "= 1, 8"}},
		"a type becomes an alias":    {edits: []string{"type Store interface", "type Store = store\ntype store interface"}},

		"a name goes":             {[]string{"Limit", "Most"}, "qfleet/messages.Limit is gone"},
		"a constant changes":      {[]string{"= 8", "= 9"}, "= 8, and is const untyped int = 9"},
		"a signature changes":     {[]string{"...inner", "[]inner"}, "messages.Queue.Put() was"},
		"a receiver is a pointer": {[]string{"q Queue", "q *Queue"}, "Queue.Put() on a value is gone"},
		"an interface grows":      {[]string{"Get(key string) error", "Get(key string) error; Close()"}, "Store.(kind) was"},
		"an inner field goes":     {[]string{"Name string", "Title string"}, "Queue.Put().Parts.Name is gone"},
		"an inner method goes":    {[]string{"Step()", "Instance()"}, "Queue.Put().Parts.Step() is gone"},
		"a promoted field goes":   {[]string{"\tbase\n", ""}, "Queue.Put().Promoted is gone"},
		"one type becomes two":    {[]string{"...inner.Spec", "...inner.Part"}, "elsewhere"},

		"a tag changes":           {[]string{`"key"`, `"id"`}, "$.key string"},
		"an untagged field moves": {[]string{"Kind inner", "Sort inner"}, "$.Kind string"},
		"a field's type changes":  {[]string{"Size int", "Size string"}, "$.size? integer"},
		"a field is always there": {[]string{",omitempty", ""}, "$.size? integer"},
		"fields change places":    {[]string{"\tKind inner.Kind\n", "", "\tKey ", "\tKind inner.Kind\n\tKey "}, "$.Kind string"},
		"a stored value changes":  {[]string{`"namespace"`, `"project"`}, `$.Kind = "namespace"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			edited := loadSample(t, c.edits...)
			breaks := append(APIBreaks(pinned.GoAPI(), edited.GoAPI()), JSONBreaks(pinned.JSON(), edited.JSON())...)
			if c.broken == "" {
				assert.Empty(t, breaks)
			} else {
				assert.Contains(t, strings.Join(breaks, "\n"), c.broken)
			}
		})
	}
}

func TestCommandsAreReadFromTheirHelp(t *testing.T) {
	pages := map[string]string{
		"": `Text.

Usage:
  qfleet [command]

Examples:
  qfleet up --once

Run:
  up          Run it all

Flags:
  -o, --output format   format of results (default "text")
`,
		"up": `Text.

Usage:
  qfleet up [flags]

Aliases:
  up, start

Flags:
      --once            run once
      --bundle source   where (default: the config's)
      --slots int       how many (at once) (default 16)
`,
	}
	assert.Equal(t, []string{
		"qfleet", "qfleet --output is also -o", `qfleet --output=VALUE, default "text"`,
		"qfleet up", "qfleet up --bundle=VALUE, default none", "qfleet up --once, default none", "qfleet up --slots=VALUE, default 16",
		"qfleet up is also start", "qfleet up is also up",
	}, Commands(func(command ...string) string { return pages[strings.Join(command, " ")] }))
}

func TestMetricsKeepOnlyTheLabelValuesThatAreOurOwn(t *testing.T) {
	assert.Equal(t, []string{"qfleet_backlog_items is a gauge", `qfleet_backlog_items{cluster,lane="hi"}`, "qfleet_workers{}"}, Metrics(`go_goroutines 7
# TYPE qfleet_backlog_items gauge
qfleet_backlog_items{cluster="east",lane="hi"} 1
qfleet_backlog_items{cluster="west",lane="hi"} 0
qfleet_workers 2
`))
}
