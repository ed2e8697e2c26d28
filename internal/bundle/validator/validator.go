// Package validator makes qontract-validator's checks, by a site's JSON Schemas.
package validator

import (
	"errors"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// ReadDir returns a directory of JSON Schemas as the member "schemas" of a bundle.json.
func ReadDir(string) ([]byte, error) { return nil, errors.ErrUnsupported }

// Validator is a check.Rules.
type Validator struct{}

// New takes the member "schemas" of a bundle.json.
func New([]byte, *schema.Schema) (*Validator, error) { return nil, errors.ErrUnsupported }

// Schemas returns the faults of the JSON Schemas and of the GraphQL schema themselves.
func (*Validator) Schemas() []diagnostic.Diagnostic { return nil }

// Datafile implements check.Rules.
func (*Validator) Datafile(*bundle.File, check.Others) check.Report { return check.Report{} }

// Resource implements check.Rules.
func (*Validator) Resource(*bundle.File) []diagnostic.Diagnostic { return nil }
