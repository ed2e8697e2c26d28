package compile

import (
	"fmt"

	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/fault"
)

// admit checks the pass's files, and has it read the last good version of each invalid one.
func (c *Compiler) admit(p, last *pass) (err error) {
	switch {
	case c.unchecked:
		p.files = lastgood.Admit(p.snapshot.Bundle(), nil, nil)
		return nil
	case p.snapshot.Bundle() == nil:
		if p.dangling, err = p.findDanglingRefs(last); err != nil {
			return fmt.Errorf("references: %w", oneLine(err))
		}
		p.diagnostics = diagnosticsOf(p.dangling)
	default:
		if p.diagnostics, err = c.check(p.snapshot); err != nil {
			return fault.Mark(fault.Permanent, err)
		}
	}
	p.upgrading = c.files.IsUnrecorded()
	p.files = lastgood.Admit(p.snapshot.Bundle(), p.diagnostics, c.files)
	if p.files.Bundle != p.snapshot.Bundle() {
		p.snapshot = p.snapshot.WithBundle(p.files.Bundle)
	}
	return nil
}

// check leaves to a bundler's validator all but the references of a bundle.json.
func (c *Compiler) check(snapshot *source.Snapshot) ([]diagnostic.Diagnostic, error) {
	if c.checker == nil {
		scope := source.References
		if snapshot.FromFiles() {
			scope = source.Everything
		}
		c.checker = source.NewChecker(scope)
	}
	return c.checker.Check(snapshot)
}

// withFirstInvalid adds to the refusal of a whole bundle what may be its cause.
func (p *pass) withFirstInvalid(err error) error {
	for _, invalid := range p.files.Invalid {
		if !invalid.StandsIn {
			return fmt.Errorf("%w; %s", err, describeInvalid(invalid))
		}
	}
	return err
}
