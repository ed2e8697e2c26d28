package scaffold

import (
	"maps"
	"slices"

	"qfleet/internal/bundle/schema"
)

// jsonSchema is as much of JSON Schema, draft 7, as the editor's schema uses.
type jsonSchema struct {
	Draft       string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Examples    []string               `json:"examples,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Then        *jsonSchema            `json:"then,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	Definitions map[string]*jsonSchema `json:"definitions,omitempty"`
}

// scalarTypes has the JSON types of each GraphQL scalar. A number is read as text too, and json takes anything.
var scalarTypes = map[string][]string{
	"string": {"string", "number"}, "int": {"integer"}, "float": {"number"}, "boolean": {"boolean"}, "json": nil,
}

// Quotas are datafiles, although qontract-schemas' types do not say so.
var undeclaredDatafiles = map[string]string{"/openshift/quota-1.yml": "ResourceQuota_v1"}

const referenceDefinition = "reference"

// datafileSchema describes every datafile, by its $schema. The types are a subset, and GraphQL
// requires fields that files may omit, so it allows any other field or $schema, and requires none.
func datafileSchema(types *schema.Schema) *jsonSchema {
	datafiles := maps.Clone(undeclaredDatafiles)
	for _, definition := range types.Definitions {
		if t := types.Type(definition.Name); t != nil && t.Datafile != "" {
			datafiles[t.Datafile] = t.Name
		}
	}
	g := generator{types: types, datafileTypes: slices.Collect(maps.Values(datafiles))}
	g.definitions = map[string]*jsonSchema{referenceDefinition: {
		Type:       []string{"object"},
		Properties: map[string]*jsonSchema{"$ref": {Type: []string{"string"}, Description: "A datafile's path below data/, such as /clusters/east.yml"}},
	}}
	return &jsonSchema{
		Draft:       "http://json-schema.org/draft-07/schema#",
		Title:       "app-interface datafile",
		Type:        []string{"object"},
		Required:    []string{"$schema"},
		Properties:  map[string]*jsonSchema{"$schema": {Type: []string{"string"}, Examples: slices.Sorted(maps.Keys(datafiles))}},
		AllOf:       g.cases("$schema", datafiles),
		Definitions: g.definitions,
	}
}

type generator struct {
	types         *schema.Schema
	datafileTypes []string
	definitions   map[string]*jsonSchema
}

// cases picks a type by the value of a field.
func (g generator) cases(field string, typeByValue map[string]string) (cases []*jsonSchema) {
	for _, value := range slices.Sorted(maps.Keys(typeByValue)) {
		when := &jsonSchema{Required: []string{field}, Properties: map[string]*jsonSchema{field: {Enum: []string{value}}}}
		cases = append(cases, &jsonSchema{If: when, Then: g.define(typeByValue[value])})
	}
	return cases
}

// define adds a type to the definitions, and refers to it.
func (g generator) define(name string) *jsonSchema {
	if g.definitions[name] == nil {
		g.definitions[name] = &jsonSchema{} // A type may contain itself.
		g.definitions[name] = g.object(g.types.Type(name))
	}
	return &jsonSchema{Ref: "#/definitions/" + name}
}

func (g generator) object(t *schema.Type) *jsonSchema {
	object := &jsonSchema{Type: []string{"object"}, Properties: map[string]*jsonSchema{}}
	for _, f := range t.Fields {
		addedByBundler := slices.Contains(g.datafileTypes, t.Name) && (f.Name == "path" || f.Name == "schema")
		if addedByBundler || f.Kind() == schema.BackRefs {
			continue
		}
		value := g.value(f.Type)
		if f.IsList {
			value = &jsonSchema{Type: []string{"array"}, Items: value}
		}
		object.Properties[f.Name] = value
	}
	if by := t.Resolve; by.Strategy == schema.ByFieldMap {
		object.Properties[by.Field] = &jsonSchema{Enum: slices.Sorted(maps.Keys(by.FieldMap))}
		object.AllOf = g.cases(by.Field, by.FieldMap)
	}
	return object
}

func (g generator) value(typeName string) *jsonSchema {
	if types, isScalar := scalarTypes[typeName]; isScalar {
		return &jsonSchema{Type: types}
	}
	if slices.Contains(g.datafileTypes, typeName) || g.types.Type(typeName).Resolve.Strategy == schema.BySchema {
		return &jsonSchema{Ref: "#/definitions/" + referenceDefinition}
	}
	return g.define(typeName)
}
