package validator

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// dispatch stands in for a oneOf in which a key such as "provider" tells the branch. The
// library would try them all, and a site's oneOf may have dozens.
type dispatch struct {
	key string
	// branches has the only one that can match, by the key's value.
	branches map[string]*jsonschema.Schema
	// all has the oneOf itself, for any other value.
	all *jsonschema.Schema
}

// speedUp gives s a dispatch in place of its oneOf, if each branch lists the values of one
// key. It returns the schema that then has the oneOf, or nil. No one may be using s yet.
func speedUp(s *jsonschema.Schema) *jsonschema.Schema {
	key := discriminator(s.OneOf, func(key string) bool {
		return key != "$schema" && !slices.ContainsFunc(s.OneOf, func(b *jsonschema.Schema) bool {
			return valuesOf(dereference(b).Properties[key]) == nil
		})
	})
	if key == "" {
		return nil
	}
	d := &dispatch{key: key, branches: map[string]*jsonschema.Schema{}}
	d.all = &jsonschema.Schema{DraftVersion: s.DraftVersion, Location: s.Location + "/oneOf", OneOf: s.OneOf}
	for _, branch := range s.OneOf {
		for _, value := range valuesOf(dereference(branch).Properties[key]) {
			if _, isShared := d.branches[value]; isShared {
				d.branches[value] = d.all
			} else {
				d.branches[value] = branch
			}
		}
	}
	s.OneOf, s.Extensions = nil, []jsonschema.SchemaExt{d}
	return d.all
}

// Validate implements jsonschema.SchemaExt.
func (d *dispatch) Validate(ctx *jsonschema.ValidatorContext, v any) {
	mapping, _ := v.(map[string]any)
	value, isText := mapping[d.key].(string)
	s := d.branches[value]
	if s == nil || !isText {
		s = d.all
	}
	ctx.AddErr(ctx.Validate(s, v, nil))
}

// oneOf returns the branches of s, be they behind a dispatch.
func oneOf(s *jsonschema.Schema) []*jsonschema.Schema {
	for _, extension := range s.Extensions {
		if d, ok := extension.(*dispatch); ok {
			return d.all.OneOf
		}
	}
	return s.OneOf
}
