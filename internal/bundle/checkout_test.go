package bundle

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/testing/conformance"
)

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func newCheckout(t *testing.T, files map[string]string) *Checkout {
	t.Helper()
	c := NewCheckout(writeFiles(t, t.TempDir(), files), schema.Builtin())
	c.pause = 0
	return c
}

func read(t *testing.T, c *Checkout) *Bundle {
	t.Helper()
	b, err := c.Read(t.Context())
	require.NoError(t, err)
	return b
}

const datafile = "$schema: /s.yml\n"

func TestConformanceCheckout(t *testing.T) {
	var recorded struct {
		Checkout map[string]string
		Bundle   map[string]any
	}
	conformance.Load(t, "graphql.json", &recorded)
	want := recorded.Bundle
	seconds, err := strconv.ParseInt(want["git_commit_timestamp"].(string), 10, 64)
	require.NoError(t, err)
	text, err := Encode(writeFiles(t, t.TempDir(), recorded.Checkout), schema.Builtin(), want["git_commit"].(string), time.Unix(seconds, 0))
	require.NoError(t, err)

	var got map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&got))
	delete(got, "graphql")
	delete(got, "schemas")
	// The bundler derives backrefs and __identifier from JSON Schemas, which a checkout does not have.
	removeKey(want["data"], "__identifier")
	for _, resource := range want["resources"].(map[string]any) {
		resource.(map[string]any)["backrefs"] = []any{}
	}
	assert.Equal(t, want, got)

	b, err := Parse("encoded", text)
	require.NoError(t, err)
	assert.IsIncreasing(t, paths(b.Datafiles.All()))
	assert.IsIncreasing(t, paths(b.Resources.All()))
}

func removeKey(v any, key string) {
	switch v := v.(type) {
	case map[string]any:
		delete(v, key)
		for _, member := range v {
			removeKey(member, key)
		}
	case []any:
		for _, item := range v {
			removeKey(item, key)
		}
	}
}

func TestCheckoutWalk(t *testing.T) {
	c := newCheckout(t, map[string]string{
		"data/a/b.yml": "\ufeff" + datafile, "data/a.json": "\ufeff" + `{"$schema": "/s.yml", "n": 1e3}`, "data/a-b.yaml": datafile,
		"data/UPPER.YML": "[", "data/null.json": "null", "elsewhere/c.yml": datafile,
	})
	require.NoError(t, os.Symlink("../elsewhere/c.yml", filepath.Join(c.dir, "data/link.yml")))
	require.NoError(t, os.Symlink("../elsewhere", filepath.Join(c.dir, "data/dir.yml")))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(c.dir, "data/.#editor.yml")))

	b := read(t, c)
	assert.Equal(t, []string{"/a-b.yaml", "/a.json", "/a/b.yml", "/link.yml"}, paths(b.Datafiles.OfSchema("/s.yml")))
	assert.Equal(t, Number, b.Datafiles.Get("/a.json").Value().Get("n").Kind)
	assert.Empty(t, b.Resources.All())

	require.NoError(t, os.Symlink("nowhere", filepath.Join(c.dir, "data/broken.yml")))
	require.NoError(t, os.Symlink("../elsewhere", filepath.Join(c.dir, "data/linked")))
	writeFiles(t, c.dir, map[string]string{"data/off.yml": "# " + datafile, "data/README.md": ""})
	changed := read(t, c)
	assert.Equal(t, []string{
		"warning data/UPPER.YML:1: skipped: a datafile's name ends in .yml, .yaml or .json, in lower case",
		"error data/broken.yml:1: the link leads nowhere",
		"warning data/dir.yml:1: skipped: a link to a directory is not followed",
		"warning data/linked:1: skipped: a link to a directory is not followed",
		"error data/null.json:1: the file is empty; delete it if that is meant",
		"warning data/off.yml:1: skipped: it has only comments",
	}, said(changed))
	assert.Equal(t, b.SHA, changed.SHA)
	assert.NotEqual(t, b.ID(), changed.ID(), "what is left out is news too")
}

func said(b *Bundle) (lines []string) {
	for _, d := range b.Diagnostics {
		lines = append(lines, string(d.Severity)+" "+d.String())
	}
	return lines
}

func TestAFileThatCannotBeReadIsLeftOutWithItsLine(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"data/x.yml", datafile + "a: b: c\n", ":2:"},
		{"data/x.yml", datafile + "---\na: 1\n", ":2:"},
		{"data/x.yml", "- a\n", ":1:1: a datafile must be a mapping"},
		{"data/x.yml", "name: a\n", ":1:1: the datafile has no $schema"},
		{"data/x.yml", datafile + "quoted: '2030-01-01'\nlist:\n- until: 2030-01-01\n", ":4:10: list[0].until"},
		{"data/x.yml", datafile + "ports:\n  web: 1\n  80: 2\n", ":4:3: "},
		{"data/x.yml", datafile + "ratio: .nan\n", ":2:8: JSON has no NaN"},
		{"data/x.yml", datafile + "key: !!binary aGk=\n", ":2:6: "},
		{"data/x.json", "{\n\"a\": }", ":2:6: "},
		{"data/x.json", "", ":1: the file is empty"},
		{"resources/x.txt", "fine\n\xff", ":2:1: skipped: a resource must be UTF-8 text"},
	} {
		c := newCheckout(t, map[string]string{"data/ok.yml": datafile, test.name: test.text})
		for range 2 {
			b := read(t, c)
			require.Len(t, b.Diagnostics, 1, test.text)
			assert.Contains(t, b.Diagnostics[0].String(), test.name+test.want, test.text)
			assert.NotContains(t, b.Diagnostics[0].Message, "\n")
			assert.Equal(t, []string{"/ok.yml"}, paths(b.Datafiles.All()))
			assert.Empty(t, b.Resources.All())
		}
	}
	_, err := newCheckout(t, map[string]string{"resources/a": ""}).Read(t.Context())
	assert.ErrorIs(t, err, os.ErrNotExist, "without data/ it is not an empty bundle")
}

func TestCheckoutIsKnownByItsContent(t *testing.T) {
	files := map[string]string{"data/a.yml": datafile + "n: 1\n", "resources/r": "x"}
	c := newCheckout(t, files)
	first := read(t, c)
	assert.Equal(t, first.SHA, read(t, newCheckout(t, files)).SHA)
	writeFiles(t, c.dir, files)
	assert.Same(t, first, read(t, c))

	writeFiles(t, c.dir, map[string]string{"data/a.yml": datafile + "n: 2\n"})
	assert.Equal(t, "2", read(t, c).Datafiles.Get("/a.yml").Value().Get("n").Text)
	require.NoError(t, os.Remove(filepath.Join(c.dir, "resources/r")))
	assert.Empty(t, read(t, c).Resources.All())
	writeFiles(t, c.dir, files)
	assert.Equal(t, first.SHA, read(t, c).SHA)
}

func TestCheckoutReadsOnlyWhatMayHaveChanged(t *testing.T) {
	c := newCheckout(t, map[string]string{"data/a.yml": datafile, "data/b.yml": datafile})
	read(t, c)
	for _, e := range c.known {
		e.stamp.taken = e.stamp.taken.Add(time.Minute) // as if it had long been at rest
	}
	var reads atomic.Int32
	c.readFile = func(name string) ([]byte, error) {
		reads.Add(1)
		return os.ReadFile(name)
	}
	writeFiles(t, c.dir, map[string]string{"data/b.yml": datafile + "n: 1\n"})
	assert.NotNil(t, read(t, c).Datafiles.Get("/b.yml").Value().Get("n"))
	assert.EqualValues(t, 1, reads.Load())
}

func TestCheckoutThatChangesIsReadAgain(t *testing.T) {
	c := newCheckout(t, map[string]string{"data/a.yml": "half: [written"})
	finishPull := sync.OnceFunc(func() {
		writeFiles(t, c.dir, map[string]string{"data/a.yml": datafile, "data/b.yml": datafile})
	})
	c.readFile = func(name string) ([]byte, error) {
		defer finishPull()
		return os.ReadFile(name)
	}
	assert.Equal(t, []string{"/a.yml", "/b.yml"}, paths(read(t, c).Datafiles.All()))
}

func TestCheckoutThatNeverSettles(t *testing.T) {
	c := newCheckout(t, map[string]string{"data/a.yml": datafile})
	reads := 0
	c.readFile = func(name string) ([]byte, error) {
		reads++
		defer writeFiles(t, c.dir, map[string]string{"data/a.yml": datafile + strings.Repeat("#", reads)})
		return os.ReadFile(name)
	}
	_, err := c.Read(t.Context())
	require.ErrorContains(t, err, "keeps changing")
	assert.Equal(t, readAttempts, reads)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	c.pause = time.Hour
	_, err = c.Read(ctx)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestCheckoutWaitsForGit(t *testing.T) {
	c := newCheckout(t, map[string]string{"data/a.yml": datafile, ".git/index.lock": ""})
	_, err := c.Read(t.Context())
	require.ErrorContains(t, err, "git is changing the checkout")
	require.NoError(t, os.Remove(filepath.Join(c.dir, ".git/index.lock")))
	assert.Len(t, read(t, c).Datafiles.All(), 1)
}

func TestAPanicOverAFileIsAnErrorThatNamesIt(t *testing.T) {
	c := newCheckout(t, map[string]string{"data/a.yml": datafile})
	c.readFile = func(string) ([]byte, error) { panic("boom") }
	_, err := c.Read(t.Context())
	require.ErrorContains(t, err, "data/a.yml: qfleet has a bug: panic: boom")
}
