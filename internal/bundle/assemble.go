package bundle

import (
	"fmt"
	"strings"

	"qfleet/internal/bundle/schema"
)

// Assemble makes the bundle of a checkout or a Git tree, whose entries are in order of name.
// It has no commit or timestamp, so its SHA depends on content alone.
func Assemble(name string, s *schema.Schema, entries []*Entry) (*Bundle, error) {
	b, err := Parse(name, encode(s, entries, "", ""))
	if err != nil {
		return nil, err
	}
	b.texts = make(map[string][]byte, len(b.Datafiles.all))
	var leftOut []byte
	for _, e := range entries {
		b.Diagnostics = append(b.Diagnostics, e.diagnostics...)
		if e.text != nil {
			b.texts[e.Name] = e.text
		}
		if e.json == nil {
			leftOut = fmt.Appendf(leftOut, "%q %s\n", e.Name, e.sum)
		}
	}
	if leftOut != nil {
		b.leftOutSum = sumOf(leftOut)
	}
	return b, nil
}

func encode(s *schema.Schema, entries []*Entry, commit, timestamp string) []byte {
	size := len(s.JSON()) + 256
	for _, e := range entries {
		size += len(e.json) + 1
	}
	out := append(make([]byte, 0, size), '{')
	out = appendSection(out, DataDir, entries)
	out = AppendString(append(out, `,"git_commit":`...), commit)
	out = AppendString(append(out, `,"git_commit_timestamp":`...), timestamp)
	out = append(out, `,"graphql":`...)
	out = append(out, s.JSON()...)
	out = appendSection(append(out, ','), ResourcesDir, entries)
	return append(out, `,"schemas":{}}`+"\n"...)
}

func appendSection(out []byte, dir string, entries []*Entry) []byte {
	out = append(AppendString(out, dir), ":{"...)
	first := len(out)
	for _, e := range entries {
		if e.json == nil || !strings.HasPrefix(e.Name, dir) {
			continue
		}
		if len(out) > first {
			out = append(out, ',')
		}
		out = append(out, e.json...)
	}
	return append(out, '}')
}
