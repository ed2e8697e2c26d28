package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// These functions name the cause of a fault that reading a datafile has met.

var (
	conflictMarker = regexp.MustCompile(`^(<{7}|={7}|>{7})(\s|$)`)
	indentingTab   = regexp.MustCompile(`^[ -]*\t`)
	noBreakSpace   = regexp.MustCompile(`^[ -]*([^\s:]+:)?\x{A0}`)
)

var syntaxHints = map[string]string{
	"did not find expected key":                      "is the line indented like its neighbours?",
	"did not find expected '-' indicator":            "is the line indented like its neighbours?",
	"mapping values are not allowed in this context": `is the line indented too far, or does text with ": " need quotes?`,
}

// explainSyntax replaces a parser's complaint where it has a common cause.
func explainSyntax(text []byte, err error) error {
	syntax, ok := errors.AsType[*py.SyntaxError](err)
	if !ok {
		return err
	}
	if hint, ok := syntaxHints[syntax.Problem]; ok {
		err = &py.SyntaxError{Line: syntax.Line, Column: syntax.Column, Problem: syntax.Problem + "; " + hint}
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if conflictMarker.Match(line) {
			return &py.SyntaxError{Line: number, Column: 1, Problem: "a Git conflict marker is left here; resolve the conflict"}
		}
		if number != syntax.Line {
			continue
		}
		if cause := causeOn(line, syntax.Column); cause != "" {
			err = &py.SyntaxError{Line: number, Column: syntax.Column, Problem: cause}
		}
	}
	return err
}

// causeOn looks at the line that a parser has refused at a column. It returns "" if nothing stands out.
func causeOn(line []byte, column int) string {
	switch {
	case column <= len(indentingTab.Find(line)):
		return "a tab cannot indent YAML; use spaces"
	case bytes.HasPrefix(line, []byte("```")):
		return "a Markdown fence is left here; remove it"
	case noBreakSpace.Match(line):
		return "a no-break space stands where a space must; type the line again"
	}
	return ""
}

// withoutSchema is for a datafile whose $schema is absent or no text.
func withoutSchema(content *py.Dict) string {
	const problem = "the datafile has no $schema"
	if content.Has("$schema") {
		return problem + ": its value must be text"
	}
	for key := range content.All() {
		if name, ok := key.(string); ok && words.Nearest(name, []string{"$schema"}) != "" {
			return fmt.Sprintf("%s; is %q meant to be it?", problem, name)
		}
	}
	return problem
}

func repeatedKey(name string, repeat py.Repeat) diagnostic.Diagnostic {
	at := pathOf(repeat.Path)
	key := at[len(at)-1].Key
	where := fmt.Sprintf("on lines %d and %d", repeat.Earlier.Line, repeat.Again.Line)
	if repeat.Earlier.Line == repeat.Again.Line {
		where = fmt.Sprintf("on line %d", repeat.Again.Line)
	}
	return diagnostic.Diagnostic{
		File: name, Line: repeat.Again.Line, Column: repeat.Again.Column,
		Severity: diagnostic.Error, Code: diagnostic.DuplicateKey, At: at, Subject: key,
		Message: fmt.Sprintf("the key %s is written twice, %s; the first would be lost", words.Quote(key), where),
	}
}
