// Package fault lets an error say what should happen next. An error that says
// nothing is retried with backoff.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Class is what an error asks for. Of several joined errors the highest class
// counts, so that a step goes on for as long as any part of it can.
type Class int

const (
	// None is the class of nil.
	None Class = iota
	// Waiting asks to look again later, at no cost in attempts.
	Waiting
	// Permanent is bad input: trying again cannot help.
	Permanent
	// Retryable may succeed next time.
	Retryable
	// DependencyNotReady is Retryable, and likely to be cured by another target's work.
	DependencyNotReady
	// Unreachable means that a cluster is down or rejects our token. The step
	// is parked, at no cost in attempts.
	Unreachable
)

type classed struct {
	error
	class Class
	at    time.Time
	// waits has even a Permanent step look again.
	waits    bool
	prospect Prospect
}

func (c *classed) Unwrap() error { return c.error }

// Mark gives err a class, in place of any that it has. It keeps nil.
func Mark(class Class, err error) error {
	if err == nil {
		return nil
	}
	return &classed{error: err, class: class}
}

// Permanentf formats a Permanent error.
func Permanentf(format string, args ...any) error {
	return Mark(Permanent, fmt.Errorf(format, args...))
}

// Conflictf formats a Permanent error that a change to another step can cure.
// The step is a dead letter at once, and keeps looking again.
func Conflictf(format string, args ...any) error {
	return &classed{error: fmt.Errorf(format, args...), class: Permanent, waits: true}
}

// Waitf formats a reason to look again: soon at first, then ever less often.
func Waitf(format string, args ...any) error {
	return Mark(Waiting, fmt.Errorf(format, args...))
}

// Progressingf is Waitf for work that is under way and will end, however long it takes.
func Progressingf(format string, args ...any) error {
	return &classed{error: fmt.Errorf(format, args...), class: Waiting, prospect: Progressing}
}

// Blockedf is Waitf for what no work of ours will bring about, such as a promotion.
func Blockedf(format string, args ...any) error {
	return &classed{error: fmt.Errorf(format, args...), class: Waiting, prospect: Blocked}
}

// BlockedUntilf is Blockedf for what will wake the step, which until then need not look.
func BlockedUntilf(at time.Time, format string, args ...any) error {
	return &classed{error: fmt.Errorf(format, args...), class: Waiting, prospect: Blocked, at: at}
}

// Prospect says whether a wait will end by itself. The zero value does not know.
type Prospect string

// The prospects of Progressingf and Blockedf.
const (
	Progressing Prospect = "under way"
	Blocked     Prospect = "held"
)

// ProspectOf returns the prospect of the first error in err that has a class.
func ProspectOf(err error) Prospect {
	if marked, ok := errors.AsType[*classed](err); ok {
		return marked.prospect
	}
	return ""
}

// WaitUntilf formats a reason to look again at a given time.
func WaitUntilf(at time.Time, format string, args ...any) error {
	return &classed{error: fmt.Errorf(format, args...), class: Waiting, at: at}
}

// Classify returns err's class and, if it names one, when to look again.
func Classify(err error) (Class, time.Time) {
	switch e := err.(type) { //nolint:errorlint // The tree is walked by hand: errors.As stops at the first match.
	case nil:
		return None, time.Time{}
	case *classed:
		return e.class, e.at
	case interface{ Unwrap() []error }:
		highest, earliest := None, time.Time{}
		for _, inner := range e.Unwrap() {
			class, at := Classify(inner)
			highest = max(highest, class)
			if !at.IsZero() && (earliest.IsZero() || at.Before(earliest)) {
				earliest = at
			}
		}
		return highest, earliest
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); inner != nil {
			return Classify(inner)
		}
	}
	return Retryable, time.Time{}
}

// Waits reports whether any of the errors joined in err asks to look again.
func Waits(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.ContainsFunc(joined.Unwrap(), Waits)
	}
	var marked *classed
	return errors.As(err, &marked) && (marked.waits || marked.class == Waiting)
}

// Is reports whether err is of the class.
func Is(err error, class Class) bool {
	found, _ := Classify(err)
	return found == class
}

// Reword returns an error of err's class that says text and wraps nothing.
func Reword(err error, text string) error {
	class, at := Classify(err)
	return &classed{error: fmt.Errorf("%s", text), class: class, at: at}
}
