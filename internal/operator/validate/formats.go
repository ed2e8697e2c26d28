package validate

import (
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"qfleet/internal/base/markdown"
	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// Report is the diagnostics of one repository.
type Report []diagnostic.Diagnostic

// Errors counts them.
func (r Report) Errors() (n int) {
	for _, d := range r {
		if d.IsError() {
			n++
		}
	}
	return n
}

// Summary is "2 errors, 1 warning".
func (r Report) Summary() string {
	return words.Count(r.Errors(), "error") + ", " + words.Count(len(r)-r.Errors(), "warning")
}

// Below returns the report with its files in a directory.
func (r Report) Below(dir string) Report {
	moved := make(Report, len(r))
	for i, d := range r {
		d.File = path.Join(dir, d.File)
		moved[i] = d
	}
	return moved
}

func line(d diagnostic.Diagnostic) string {
	return words.Printable(fmt.Sprintf("%s: %s: %s", d.Place(), d.Severity, d.Message))
}

// Print writes a line for each diagnostic, as compilers do.
func (r Report) Print(w io.Writer) {
	for _, d := range r {
		fmt.Fprintln(w, line(d))
	}
	fmt.Fprintln(w, r.Summary())
}

var (
	commandData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// GitHub writes workflow commands, errors first, as a job shows only so many annotations.
func (r Report) GitHub(w io.Writer) {
	for _, d := range r.errorsFirst() {
		properties := "file=" + commandProperty.Replace(d.File)
		if d.Line > 0 {
			properties += fmt.Sprint(",line=", d.Line)
		}
		if d.Column > 0 {
			properties += fmt.Sprint(",col=", d.Column)
		}
		// The job's log shows only the message.
		message := commandData.Replace(words.Printable(d.String()))
		fmt.Fprintf(w, "::%s %s,title=qfleet %s::%s\n", d.Severity, properties, d.Code, message)
	}
	fmt.Fprintln(w, r.Summary())
}

func (r Report) errorsFirst() Report {
	var errors, warnings Report
	for _, d := range r {
		if d.IsError() {
			errors = append(errors, d)
		} else {
			warnings = append(warnings, d)
		}
	}
	return append(errors, warnings...)
}

// qualityIssue is an item of GitLab's Code Quality report.
type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// GitLab writes a Code Quality report. GitLab tells a new issue from an old one by its
// fingerprint, so that does not depend on the line; and it shows only one issue for each.
func (r Report) GitLab(w io.Writer) error {
	issues, earlier := []qualityIssue{}, map[string]int{}
	for _, d := range r {
		key := d.File + "\x00" + d.Key()
		issue := qualityIssue{Description: d.Message, CheckName: string(d.Code), Severity: "minor"}
		issue.Fingerprint = spec.Sum(fmt.Append(nil, key, "\x00", earlier[key]))
		earlier[key]++
		if d.IsError() {
			issue.Severity = "major"
		}
		issue.Location.Path, issue.Location.Lines.Begin = d.File, max(d.Line, 1)
		issues = append(issues, issue)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(issues)
}

// Markdown returns a comment for a merge request, with as many diagnostics as fit, errors first.
func (r Report) Markdown() string {
	var lines []string
	// A fence may be as long as the longest line, and there are two.
	room := markdown.CommentLimit - 2*longestLine - 500
	for _, d := range r.errorsFirst() {
		text := words.Shorten(line(d), longestLine)
		if room -= len(text) + 1; room < 0 {
			break
		}
		lines = append(lines, text)
	}
	comment := "### qfleet validate: " + r.Summary() + "\n" + markdown.Fence("text", lines)
	if more := len(r) - len(lines); more > 0 {
		comment += fmt.Sprintf("\nLeft out to fit a comment: %d more. `qfleet validate` prints everything.\n", more)
	}
	return comment
}

const longestLine = 2500
