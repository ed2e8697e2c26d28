// Package lint finds the faults of a Kubernetes manifest without a cluster. It knows
// Kubernetes' own kinds by their Go types, and of any other kind only the metadata.
// A value with a jinja.Placeholder in it may be anything.
package lint

import (
	"fmt"
	"strings"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// mostFaults bounds those of one manifest.
const mostFaults = 100

// Body returns the faults of an object. They have neither file nor line.
func Body(body *py.Dict) []diagnostic.Diagnostic {
	l := &linter{}
	l.object(body)
	return l.faults
}

type linter struct {
	faults []diagnostic.Diagnostic
	// at is the way to the value in hand. It is copied for a fault.
	at diagnostic.Path
}

// report notes an error at the value in hand, and returns it for changes.
func (l *linter) report(code diagnostic.Code, format string, args ...any) *diagnostic.Diagnostic {
	if len(l.faults) == mostFaults {
		return &diagnostic.Diagnostic{}
	}
	message := strings.ReplaceAll(fmt.Sprintf(format, args...), jinja.Placeholder, "…")
	l.faults = append(l.faults, diagnostic.Diagnostic{Severity: diagnostic.Error, Code: code, At: append(diagnostic.Path{}, l.at...), Message: message})
	return &l.faults[len(l.faults)-1]
}

// refuse reports what is wrong with the value in hand.
func (l *linter) refuse(value any, format string, args ...any) {
	fault := l.report(diagnostic.Manifest, "%s: %s", l.at, fmt.Sprintf(format, args...))
	fault.Subject, _ = value.(string)
}

func (l *linter) within(step diagnostic.Step, do func()) {
	l.at = append(l.at, step)
	do()
	l.at = l.at[:len(l.at)-1]
}

func (l *linter) inKey(key string, do func()) { l.within(diagnostic.Step{Key: key}, do) }

func (l *linter) inItem(i int, do func()) { l.within(diagnostic.Step{Index: i, InList: true}, do) }

func isUnknown(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, jinja.Placeholder)
}

// known returns a text that has no placeholder.
func known(value any) (string, bool) {
	text, isText := value.(string)
	return text, isText && !isUnknown(text)
}
