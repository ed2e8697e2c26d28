package templates

import (
	"context"
	"maps"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/py"
)

// Try renders t with placeholders for its secrets and lookups. Of l it uses only
// ResourceFile and Query.
func Try(ctx context.Context, t Template, l Lookups) *jinja.Trial {
	s := &rendering{template: t, lookups: l, onTrial: true}
	template, err := s.prepare()
	if err != nil {
		return &jinja.Trial{Failures: []jinja.Failure{{Error: engineError(err)}}}
	}
	trial := template.Try(ctx, s.variable, s)
	for _, failure := range trial.Failures {
		failure.Message = strings.Join(strings.Fields(failure.Message), " ") + s.advice(failure.Error)
	}
	return trial
}

// HasPlaceholder reports whether a part of a trial's text is unknown.
func HasPlaceholder(text string) bool { return strings.Contains(text, jinja.Placeholder) }

// advice names what is nearest to an undefined name.
func (s *rendering) advice(e *jinja.Error) string {
	switch {
	case e.Undefined == "":
		return ""
	case e.Keys != nil:
		return words.DidYouMean(e.Undefined, e.Keys)
	}
	var given []string
	for name := range s.variables.All() {
		given = append(given, py.Str(name))
	}
	if near := words.Nearest(e.Undefined, given); near != "" {
		return `, but the variables have "` + near + `"`
	}
	return words.DidYouMean(e.Undefined, append(slices.Sorted(maps.Keys(functions)), "resource"))
}
