package source

import (
	"fmt"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/validator"
)

// readSchemas returns the GraphQL schema and the JSON Schemas of files that come with neither.
func (o Options) readSchemas() (confs *schema.Schema, jsonSchemas []byte, err error) {
	confs = schema.Builtin()
	if o.Schema != "" {
		if confs, err = schema.ReadFile(o.Schema); err != nil {
			return nil, nil, fmt.Errorf("schema: %w", err)
		}
	}
	if o.Schemas != "" {
		if jsonSchemas, err = validator.ReadDir(o.Schemas); err != nil {
			return nil, nil, fmt.Errorf("schemas: %w", err)
		}
	}
	return confs, jsonSchemas, nil
}

// JSONSchemas returns them as the member "schemas" of a bundle.json; nil if there are none.
func (s *Snapshot) JSONSchemas() []byte {
	if string(s.jsonSchemas) == "{}" {
		return nil
	}
	return s.jsonSchemas
}
