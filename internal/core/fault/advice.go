package fault

import (
	"slices"
	"time"

	"qfleet/internal/core/reason"
)

// Advice is all that an error, or a tree of them, says of what should happen next.
type Advice struct {
	// Class is the highest in the tree, and Code is that of the first error of that class.
	Class Class
	Code  reason.Code
	// At is the earliest time at which an error asks to look again. Zero if none names one.
	At time.Time
	// Waits is set if any error asks to look again, even if another is Permanent.
	Waits bool
	// BlockedOn has what any of the errors waits for.
	BlockedOn []reason.Blocker
}

// AdviceOf walks err down to the outermost error of each branch that has advice.
func AdviceOf(err error) Advice {
	switch e := err.(type) { //nolint:errorlint // errors.As would stop at the first match.
	case nil:
		return Advice{}
	case *advised:
		return e.advice
	case interface{ Unwrap() []error }:
		var sum Advice
		for _, inner := range e.Unwrap() {
			sum = sum.with(AdviceOf(inner))
		}
		return sum
	case interface{ Unwrap() error }:
		if inner := e.Unwrap(); inner != nil {
			return AdviceOf(inner)
		}
	}
	return adviceOf(Retryable)
}

func (a Advice) with(other Advice) Advice {
	if other.Class > a.Class {
		a.Class, a.Code = other.Class, other.Code
	}
	a.At = Earliest(a.At, other.At)
	a.Waits = a.Waits || other.Waits
	for _, blocker := range other.BlockedOn {
		if !slices.Contains(a.BlockedOn, blocker) {
			a.BlockedOn = append(a.BlockedOn, blocker)
		}
	}
	return a
}

var codeOfClass = map[Class]reason.Code{
	Waiting:            reason.NotReady,
	Permanent:          reason.InvalidInput,
	Retryable:          reason.Error,
	DependencyNotReady: reason.DependencyNotReady,
	Unreachable:        reason.ClusterUnreachable,
}

// adviceOf is the advice of an error that has a class and says no more.
func adviceOf(class Class) Advice {
	return Advice{Class: class, Code: codeOfClass[class], Waits: class == Waiting}
}

// Earliest returns the earlier of two times to look again, where zero means never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() {
		return b
	}
	if b.IsZero() || a.Before(b) {
		return a
	}
	return b
}

// Classify returns err's class and, if it names one, when to look again.
func Classify(err error) (Class, time.Time) {
	advice := AdviceOf(err)
	return advice.Class, advice.At
}

// Is reports whether err is of the class.
func Is(err error, class Class) bool { return AdviceOf(err).Class == class }

// Waits reports whether any error in err asks to look again.
func Waits(err error) bool { return AdviceOf(err).Waits }

// CodeOf returns err's reason code.
func CodeOf(err error) reason.Code { return AdviceOf(err).Code }
