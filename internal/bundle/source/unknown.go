package source

import (
	"errors"
	"regexp"

	"github.com/vektah/gqlparser/v2/gqlerror"
)

// Unknown is a field or a type that a query names and the bundle's schema lacks.
type Unknown struct {
	Type string
	// Field is empty if the type itself is unknown.
	Field string
}

// SchemaError is a refused query that names what the schema lacks. It wraps the
// whole gqlerror.List, which may have errors of other kinds too.
type SchemaError struct {
	Unknown []Unknown
	errors  gqlerror.List
}

func (e *SchemaError) Error() string { return e.errors.Error() }
func (e *SchemaError) Unwrap() error { return e.errors }

// UnknownIn returns what a query that Client has refused names in vain; nil for other errors.
func UnknownIn(err error) []Unknown {
	if refusal, found := errors.AsType[*SchemaError](err); found {
		return refusal.Unknown
	}
	return nil
}

// qontract-server has one code for all invalid queries, so the wording of graphql-js,
// which the executor shares, is all that tells these apart. It is decoded here alone.
var (
	unknownField = regexp.MustCompile(`^Cannot query field "(\w+)" on type "(\w+)"`)
	unknownType  = regexp.MustCompile(`^Unknown type "(\w+)"`)
)

// typedErrors returns an answer's errors as a *SchemaError if they are one.
func typedErrors(list gqlerror.List) error {
	var unknown []Unknown
	for _, err := range list {
		if len(err.Path) > 0 {
			continue // The query was run, so this is about the data, and may quote it.
		}
		if match := unknownField.FindStringSubmatch(err.Message); match != nil {
			unknown = append(unknown, Unknown{Type: match[2], Field: match[1]})
		}
		if match := unknownType.FindStringSubmatch(err.Message); match != nil {
			unknown = append(unknown, Unknown{Type: match[1]})
		}
	}
	if unknown == nil {
		return list
	}
	return &SchemaError{Unknown: unknown, errors: list}
}
