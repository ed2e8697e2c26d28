package py

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// JoinPath returns the path of key within the mapping at parent:
// spec.replicas, or data["a.b"] where the key is not a simple word.
func JoinPath(parent, key string) string {
	switch {
	case key == "" || strings.ContainsFunc(key, func(r rune) bool { return !isWordRune(r) }):
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

func isWordRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// valueError is a value that JSON cannot hold. Its path is put together on the
// way out of the recursion, so that success pays nothing for it.
type valueError struct {
	path    string
	problem string
}

func (e *valueError) Error() string {
	if e.path == "" {
		return e.problem
	}
	return e.path + ": " + e.problem
}

// Shallow cuts the path in an error of MarshalJSON or Plain to its first step,
// for data whose keys may be secret. Other errors stay as they are.
func Shallow(err error) error {
	var deep *valueError
	if !errors.As(err, &deep) {
		return err
	}
	first := deep.path
	if end := strings.IndexAny(first, ".["); end >= 0 {
		first = first[:end] + "[…]"
	}
	return &valueError{path: first, problem: deep.problem}
}

func (e *valueError) underKey(key string) *valueError { return e.under(JoinPath("", key)) }

func (e *valueError) underIndex(i int) *valueError { return e.under("[" + strconv.Itoa(i) + "]") }

func (e *valueError) under(step string) *valueError {
	if e.problem == tooDeep {
		return e // a path of a thousand steps helps nobody
	}
	if e.path != "" && e.path[0] != '[' {
		step += "."
	}
	e.path = step + e.path
	return e
}

const tooDeep = "the data is nested too deeply, or contains itself"

func notJSON(v any) *valueError {
	switch v.(type) {
	case Timestamp:
		return &valueError{problem: "a date cannot be written as JSON; quote it"}
	case Binary:
		return &valueError{problem: "!!binary data cannot be written as JSON; remove the tag"}
	}
	return &valueError{problem: fmt.Sprintf("a value of type %T cannot be written as JSON", v)}
}

// At returns the value at a path of keys, or nil.
func At(value any, path ...string) any {
	for _, key := range path {
		parent, _ := value.(*Dict)
		value, _ = parent.Get(key)
	}
	return value
}

// ListAt is At for a list. Anything else has no items.
func ListAt(value any, path ...string) []any {
	list, _ := At(value, path...).([]any)
	return list
}
