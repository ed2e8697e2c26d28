// Package fault lets an error say what should happen next. An error that says
// nothing is retried with backoff.
package fault

import (
	"errors"
	"fmt"
	"time"

	"qfleet/internal/core/reason"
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
	// waits for the cluster, at no cost in attempts.
	Unreachable
)

// advised is an error with its advice, which hides that of any error it wraps.
type advised struct {
	error
	advice Advice
}

func (a *advised) Unwrap() error { return a.error }

// Mark gives err a class, in place of any that it has. It keeps nil.
func Mark(class Class, err error) error {
	if err == nil {
		return nil
	}
	return &advised{err, adviceOf(class)}
}

// Permanentf formats a Permanent error.
func Permanentf(format string, args ...any) error {
	return Mark(Permanent, fmt.Errorf(format, args...))
}

// Conflictf formats a Permanent error that a change to another step can cure.
// The step is a dead letter at once, and keeps looking again.
func Conflictf(format string, args ...any) error {
	return &advised{fmt.Errorf(format, args...), Advice{Class: Permanent, Code: reason.Conflict, Waits: true}}
}

// Waitf formats a reason to look again: soon at first, then ever less often.
func Waitf(format string, args ...any) error {
	return wait(reason.NotReady, format, args...)
}

// WaitUntilf formats a reason to look again at a given time.
func WaitUntilf(at time.Time, format string, args ...any) error {
	err := wait(reason.NotReady, format, args...)
	err.advice.At = at
	return err
}

// Progressingf is Waitf for work that is under way and will end, however long it
// takes. The commit's status stays "applying" meanwhile.
func Progressingf(format string, args ...any) error {
	return wait(reason.InProgress, format, args...)
}

// Blockedf is Waitf for a step that needs a person or another system to act. The step
// is checked again within a minute or so, and the commit's status is "blocked" meanwhile.
func Blockedf(format string, args ...any) error {
	return wait(reason.Gated, format, args...)
}

// AwaitApprovalf is Blockedf for held deletions. An approval enqueues the step, so it
// need not look before the given time.
func AwaitApprovalf(at time.Time, format string, args ...any) error {
	err := wait(reason.AwaitingApproval, format, args...)
	err.advice.At = at
	return err
}

// AwaitFilef is Waitf for deletions that a broken datafile keeps back.
func AwaitFilef(format string, args ...any) error {
	return wait(reason.UnreadableFile, format, args...)
}

// AwaitStepf is Waitf for another step of the same target, which is failing.
func AwaitStepf(step, format string, args ...any) error {
	err := wait(reason.OtherStepFailing, format, args...)
	err.advice.BlockedOn = []reason.Blocker{{Step: step}}
	return err
}

func wait(code reason.Code, format string, args ...any) *advised {
	return &advised{fmt.Errorf(format, args...), Advice{Class: Waiting, Code: code, Waits: true}}
}

// ClusterUnreachable returns an Unreachable error that names the cluster.
func ClusterUnreachable(cluster, why string) error {
	advice := adviceOf(Unreachable)
	advice.BlockedOn = []reason.Blocker{{Cluster: cluster, Detail: why}}
	return &advised{fmt.Errorf("cluster %s is unreachable: %s", cluster, why), advice}
}

// Reword returns an error that says text, gives err's advice, and wraps nothing.
func Reword(err error, text string) error {
	return &advised{errors.New(text), AdviceOf(err)}
}
