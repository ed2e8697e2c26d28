package schema

import (
	"encoding/json"
	"os"

	"qfleet/internal/compat/py"
)

// ReadFile reads qontract-schemas' schema.yml, or the same as JSON.
func ReadFile(path string) (*Schema, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, err := parseYAMLOrJSON(text)
	if err != nil {
		return nil, py.InFile(path, err)
	}
	return s, nil
}

func parseYAMLOrJSON(file []byte) (*Schema, error) {
	text, err := py.DecodeFile(file)
	if err != nil {
		return nil, err
	}
	parse := py.ParseDatafile
	if json.Valid(text) {
		parse = py.ParseJSON
	}
	confs, err := parse(text)
	if err != nil {
		return nil, err
	}
	// One spelling for both forms, so that the form does not change a checkout's hash.
	if confs, err = py.Plain(confs); err != nil {
		return nil, err
	}
	if text, err = json.Marshal(confs); err != nil {
		return nil, err
	}
	return Parse(string(text))
}
