package surface

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// The version of NATS moves with its releases.
const natsVersion = ".nats.image.tag"

// Chart lists the Helm chart's values with their defaults, and what its schema accepts for each.
func Chart(checkout string) ([]string, error) {
	var values map[string]any
	if err := readChartFile(checkout, "values.yaml", &values); err != nil {
		return nil, err
	}
	var root valueSchema
	if err := readChartFile(checkout, "values.schema.json", &root); err != nil {
		return nil, err
	}
	return sorted(append(defaults("", values), root.accepts("", root.Definitions)...)), nil
}

func readChartFile(checkout, name string, into any) error {
	text, err := os.ReadFile(filepath.Join(checkout, "deploy", "helm", name))
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, into)
}

func defaults(path string, value any) (lines []string) {
	if path == natsVersion {
		return nil
	}
	fields, _ := value.(map[string]any)
	if len(fields) == 0 {
		return []string{path + " defaults to " + asJSON(value)}
	}
	for name, field := range fields {
		lines = append(lines, defaults(path+"."+name, field)...)
	}
	return lines
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // It was read from JSON.
	return string(text)
}

// valueSchema is as much of JSON Schema as the chart uses to say what it accepts.
type valueSchema struct {
	Ref                  string `json:"$ref"`
	Type                 any
	Enum                 []any
	Pattern              string
	Minimum, Maximum     *float64
	Required             []string
	Properties           map[string]*valueSchema
	AdditionalProperties json.RawMessage
	Items                *valueSchema
	Definitions          map[string]*valueSchema
}

func (s *valueSchema) accepts(path string, definitions map[string]*valueSchema) (lines []string) {
	if name, isRef := strings.CutPrefix(s.Ref, "#/definitions/"); isRef {
		return definitions[name].accepts(path, definitions)
	}
	for _, value := range s.Enum {
		lines = append(lines, path+" takes "+asJSON(value))
	}
	if s.Type != nil && path != "" {
		lines = append(lines, fmt.Sprint(path, " takes ", s.Type, s.bounds()))
	}
	for name, property := range s.Properties {
		lines = append(lines, path+"."+name+s.need(name))
		lines = append(lines, property.accepts(path+"."+name, definitions)...)
	}
	if s.Items != nil {
		lines = append(lines, s.Items.accepts(path+"[]", definitions)...)
	}
	// It may also be true or false.
	var others valueSchema
	if json.Unmarshal(s.AdditionalProperties, &others) == nil {
		lines = append(lines, others.accepts(path+".*", definitions)...)
	}
	return lines
}

func (s *valueSchema) need(property string) string {
	if slices.Contains(s.Required, property) {
		return " is required"
	}
	return " is optional"
}

func (s *valueSchema) bounds() (text string) {
	if s.Pattern != "" {
		text += " like " + s.Pattern
	}
	if s.Minimum != nil {
		text += fmt.Sprint(" from ", *s.Minimum)
	}
	if s.Maximum != nil {
		text += fmt.Sprint(" to ", *s.Maximum)
	}
	return text
}
