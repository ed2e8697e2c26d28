// Package panics turns a panic into an error, so that a bug which one input
// brings out fails the work on that input and not the whole process.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Error is a panic that was caught.
type Error struct {
	Value any
	// Stack is that of the goroutine which panicked. It is left out of the
	// message, which is stored and shown to operators.
	Stack string
}

func (e *Error) Error() string { return fmt.Sprintf("qfleet has a bug: panic: %v", e.Value) }

// Catch returns do's error, or an *Error if do panics. It does not cover the
// goroutines that do starts.
func Catch(do func() error) (err error) {
	defer Recover(&err)
	return do()
}

// Recover is Catch for a function with a named error result: defer panics.Recover(&err).
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &Error{Value: value, Stack: string(debug.Stack())}
	}
}

// Is reports whether err comes from a panic.
func Is(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}

// Log logs the stack of the panic that err comes from. It ignores other errors.
func Log(log *slog.Logger, err error) {
	if caught, found := errors.AsType[*Error](err); found {
		log.Error("panic", "error", err.Error(), "stack", caught.Stack)
	}
}
