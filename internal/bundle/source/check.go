package source

import (
	"bytes"
	"fmt"

	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/check/builtin"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/validator"
	"qfleet/internal/core/diagnostic"
)

// Scope says how much of a bundle is checked.
type Scope int

// The scopes.
const (
	// Everything is all that can be checked in the files themselves.
	Everything Scope = iota
	// References is where each $ref leads. It is for a bundle that a validator has seen.
	References
)

// Checker checks one source's bundles in turn, and of each only what may have changed.
// It is not safe for concurrent use.
type Checker struct {
	scope Scope
	// current is nil before the first bundle.
	current *schemaChecker
}

// schemaChecker checks bundles for as long as their schemas stay the same.
type schemaChecker struct {
	confs       *schema.Schema
	jsonSchemas []byte

	engine *check.Engine
	// faults are those of the schemas themselves.
	faults []diagnostic.Diagnostic
	err    error
}

// NewChecker returns a checker that has seen no bundle.
func NewChecker(scope Scope) *Checker { return &Checker{scope: scope} }

// Check returns each fault of the snapshot's files once, in order of file and line. It finds
// none on a qontract-server. The error is for JSON Schemas that cannot be used at all.
func (c *Checker) Check(s *Snapshot) ([]diagnostic.Diagnostic, error) {
	if s.bundle == nil {
		return nil, nil
	}
	var jsonSchemas []byte
	if c.scope == Everything {
		jsonSchemas = s.JSONSchemas()
	}
	if !c.current.isFor(s.bundle.Schema, jsonSchemas) {
		// A copy, as they may be a slice of a whole bundle.
		c.current = newSchemaChecker(c.scope, s.bundle.Schema, bytes.Clone(jsonSchemas))
	}
	if c.current.err != nil {
		return nil, c.current.err
	}
	found := c.current.engine.Check(s.bundle)
	if len(c.current.faults) > 0 {
		found = append(found, c.current.faults...)
		diagnostic.Sort(found)
	}
	return found, nil
}

func (c *schemaChecker) isFor(confs *schema.Schema, jsonSchemas []byte) bool {
	return c != nil && c.confs.JSON() == confs.JSON() && bytes.Equal(c.jsonSchemas, jsonSchemas)
}

func newSchemaChecker(scope Scope, confs *schema.Schema, jsonSchemas []byte) *schemaChecker {
	c := &schemaChecker{confs: confs, jsonSchemas: jsonSchemas}
	switch {
	case scope == References:
		c.engine = check.NewEngine(builtin.References(confs))
	case jsonSchemas == nil:
		c.engine = check.NewEngine(builtin.New(confs))
	default:
		rules, err := validator.New(jsonSchemas, confs)
		if err != nil {
			c.err = fmt.Errorf("schemas: %w", err)
			return c
		}
		c.engine, c.faults = check.NewEngine(builtin.Beside(rules, confs, jsonSchemas)), rules.Schemas()
	}
	return c
}
