package source

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/validator"
)

// readSchemas returns the GraphQL schema and the JSON Schemas of files that come with neither.
func (o Options) readSchemas() (confs *schema.Schema, jsonSchemas []byte, err error) {
	jsonSchemas, beside, err := o.readJSONSchemas()
	if err != nil {
		return nil, nil, err
	}
	graphQLFile := cmp.Or(o.Schema, beside)
	if graphQLFile == "" {
		return schema.Builtin(), jsonSchemas, nil
	}
	if confs, err = schema.ReadFile(graphQLFile); err != nil {
		return nil, nil, fmt.Errorf("schema: %w", err)
	}
	return confs, jsonSchemas, nil
}

// readJSONSchemas returns those of o.Schemas, if any, and the GraphQL file that goes with them.
func (o Options) readJSONSchemas() (jsonSchemas []byte, graphQLFile string, err error) {
	if o.Schemas == "" {
		return nil, "", nil
	}
	dir, graphQLFile := layoutOf(o.Schemas)
	if jsonSchemas, err = validator.ReadDir(dir, o.Confined); err != nil {
		return nil, "", fmt.Errorf("schemas: %w", err)
	}
	return jsonSchemas, graphQLFile, nil
}

// layoutOf takes qontract-schemas' directory "schemas", or the top of that repository. It
// returns the former, and the GraphQL schema that goes with it; "" if there is none.
func layoutOf(dir string) (jsonSchemasDir, graphQLFile string) {
	if info, err := os.Stat(filepath.Join(dir, "schemas")); err == nil && info.IsDir() {
		dir = filepath.Join(dir, "schemas")
	}
	graphQLFile = filepath.Join(dir, "..", "graphql-schemas", "schema.yml")
	if _, err := os.Lstat(graphQLFile); err != nil {
		return dir, ""
	}
	return dir, graphQLFile
}

var noSchemas = regexp.MustCompile(`^(null|\{\s*\}|\[\s*\])$`)

// JSONSchemas returns them as the member "schemas" of a bundle.json; nil if there are none.
func (s *Snapshot) JSONSchemas() []byte {
	if s.jsonSchemas == nil || noSchemas.Match(*s.jsonSchemas) {
		return nil
	}
	return *s.jsonSchemas
}
