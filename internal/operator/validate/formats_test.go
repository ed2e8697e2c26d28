package validate

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/markdown"
	"qfleet/internal/core/diagnostic"
)

var hostile = Report{
	{File: "data/a.YML", Severity: diagnostic.Warning, Code: diagnostic.Skipped, Message: "skipped"},
	{File: "data/a,b: c%.yml", Line: 3, Column: 2, Severity: diagnostic.Error, Code: diagnostic.UnknownField, Message: "100%0A\n::stop-commands::x ``` @all"},
}

func TestGitHubCommandsAreEscaped(t *testing.T) {
	var out strings.Builder
	hostile.Below("sub").GitHub(&out)
	assert.Equal(t, "::error file=sub/data/a%2Cb%3A c%25.yml,line=3,col=2,title=qfleet unknown-field::"+
		"sub/data/a,b: c%25.yml:3:2: 100%250A\\n::stop-commands::x ``` @all\n"+
		"::warning file=sub/data/a.YML,title=qfleet skipped::sub/data/a.YML: skipped\n"+
		"1 error, 1 warning\n", out.String())
}

func qualityReport(t *testing.T, r Report) (issues []qualityIssue) {
	var out strings.Builder
	require.NoError(t, r.GitLab(&out))
	require.NoError(t, json.Unmarshal([]byte(out.String()), &issues))
	return issues
}

func TestGitLabFingerprintsAreDistinctAndSurviveAMove(t *testing.T) {
	moved := hostile[1]
	moved.Line = 9
	issues := qualityReport(t, Report{hostile[0], hostile[1], moved})
	assert.Equal(t, "minor", issues[0].Severity)
	assert.Equal(t, 1, issues[0].Location.Lines.Begin)
	assert.Equal(t, "major", issues[1].Severity)
	assert.NotEqual(t, issues[1].Fingerprint, issues[2].Fingerprint)
	assert.Equal(t, issues[1].Fingerprint, qualityReport(t, Report{moved})[0].Fingerprint)
	assert.Equal(t, []qualityIssue{}, qualityReport(t, nil))
}

func TestMarkdownFencesTextAndFitsAComment(t *testing.T) {
	assert.Equal(t, "### qfleet validate: 1 error, 1 warning\n\n````text\n"+
		"data/a,b: c%.yml:3:2: error: 100%0A\\n::stop-commands::x ``` @all\ndata/a.YML: warning: skipped\n````\n", hostile.Markdown())

	long := make(Report, 5000)
	for i := range long {
		long[i] = diagnostic.Diagnostic{File: "a", Severity: diagnostic.Warning, Message: strings.Repeat("`", 3000)}
	}
	comment := append(long, hostile...).Markdown()
	assert.LessOrEqual(t, len(comment), markdown.CommentLimit)
	assert.Contains(t, comment, "error: 100%0A")
	assert.Contains(t, comment, "Left out to fit a comment")
}
