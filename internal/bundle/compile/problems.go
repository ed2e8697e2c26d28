package compile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/words"
	"qfleet/internal/bundle/executor"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/core/spec"
)

// An error may quote a value of any size, and a bundle's record must fit in a message.
const (
	longestError  = 1000
	longestAccess = 2000
	longestPath   = 1024
)

// report adds the invalid and the broken files to the result, in order of path.
func (p *pass) report(result *Result) {
	problems := map[string]string{}
	for path, file := range p.broken {
		problems[path] = p.describeBroken(file)
		if panics.Is(file.err) {
			result.Panics = append(result.Panics, file.err)
		}
	}
	for _, invalid := range p.files.Invalid {
		if targets := p.memberTargets[invalid.Path]; len(targets) > 0 {
			invalid.KeptAccess = []string{"what it had in " + joinTargets(targets)}
		}
		problems[invalid.Path] = describeInvalid(invalid)
	}
	for _, path := range slices.Sorted(maps.Keys(problems)) {
		result.Problems = append(result.Problems, spec.Problem{File: words.Shorten(path, longestPath), Error: problems[path]})
	}
	for _, d := range p.files.Warnings {
		path, isDatafile := lastgood.PathOf(d)
		if !isDatafile {
			path = d.File
		}
		if _, failed := problems[path]; !failed {
			result.Warnings = append(result.Warnings, spec.Problem{File: words.Shorten(path, longestPath), Error: words.Shorten(d.String(), longestError)})
		}
	}
}

func (p *pass) describeBroken(file *brokenFile) string {
	message := words.Shorten(file.err.Error(), longestError)
	if p.snapshot.FromFiles() && errors.Is(file.err, executor.ErrUnknownKind) {
		message += " (if your site's schema has it, pass that with --schema)"
	}
	return message
}

func describeInvalid(invalid lastgood.Invalid) string {
	message := words.Shorten(invalid.Errors[0].String(), longestError)
	if more := len(invalid.Errors) - 1; more > 0 {
		message += fmt.Sprintf(" (and %s)", words.Count(more, "more error"))
	}
	switch {
	case len(invalid.KeptAccess) > 0:
		message += " [access is kept: " + words.Shorten(strings.Join(invalid.KeptAccess, "; "), longestAccess) + "]"
	case invalid.StandsIn:
		message += " [its last good version stands]"
	}
	return message
}

func joinTargets(targets []spec.Target) string {
	names := make([]string, len(targets))
	for i, target := range targets {
		names[i] = target.String()
	}
	slices.SortFunc(names, cmp.Compare)
	return strings.Join(names, ", ")
}
