package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/base/diff"
	"qfleet/internal/base/markdown"
	"qfleet/internal/plan"
)

func reportOf(changes ...Change) *Report { return &Report{Changes: changes, Totals: tally(changes)} }

func adding(target, value string) Change {
	return Change{
		Target: target, Integration: "i", Summary: plan.Summary{Verb: plan.Update, Kind: "ConfigMap", Name: "x"},
		Fields: []Field{{Op: diff.Add, Path: "data.k", New: value}},
	}
}

func TestUsersTextStaysTextInMarkdown(t *testing.T) {
	r := reportOf(adding("east/</code>`@all\n\n# x", "````\n</details>\r@all"))
	r.Errors = []Remark{{Text: "a\n```\n@all"}}
	assert.Equal(t, strings.Join([]string{
		"### qfleet plan: 1 to update (0 targets visited)", "",
		"````text", "error: a\\n```\\n@all", "````", "",
		`<details><summary><code>east/&lt;/code&gt;&#96;&#64;all\n\n# x</code>: 1 to update</summary>`, "",
		"`````diff", "~ update ConfigMap/x  [i]", "+     data.k: |-", "+       ````", `+       </details>\r@all`, "`````", "",
		"</details>", "",
	}, "\n"), r.Markdown())
}

func TestMarkdownIsCutToFit(t *testing.T) {
	var many []Change
	for i := range 3000 {
		many = append(many, adding(fmt.Sprint("east/", i), "v"))
	}
	many[2999].Refusal = "the last is refused"
	for _, c := range []struct {
		report       *Report
		kept, footer string
	}{
		{reportOf(adding("a", strings.Repeat("é", 100_000)), adding("b", "small")), "data.k: small", "the end of 1 long line"},
		{reportOf(adding("a", strings.Repeat("line\n", 20_000)), adding("b", "small")), "data.k: small", "19501 diff lines"},
		{reportOf(many...), "the last is refused", `\d+ changes`},
	} {
		text := c.report.Markdown()
		assert.LessOrEqual(t, len(text), markdown.CommentLimit)
		assert.Contains(t, text, c.kept)
		assert.Regexp(t, "</details>\n\nLeft out to fit a comment: "+c.footer, text)
		assert.Equal(t, strings.Count(text, "<details>"), strings.Count(text, "</details>"))
	}
}

func TestTextIsColouredOnlyByUs(t *testing.T) {
	r := reportOf(adding("a", "\x1b[2J\n\u202eb"))
	var plain, coloured strings.Builder
	r.Print(&plain, false)
	r.Print(&coloured, true)
	assert.NotContains(t, plain.String(), "\x1b")
	assert.Contains(t, coloured.String(), "\x1b[32m+       \\x1b[2J\x1b[0m\n\x1b[32m+       \\u202eb\x1b[0m\n")
}
