package builtin

import (
	"bytes"
	"encoding/json"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// Beside adds to the rules of JSON Schemas what those let through: the unique names that
// they cannot state, and misspelt keys in the mappings that they leave open.
func Beside(rules check.Rules, site *schema.Schema, jsonSchemas []byte) check.Rules {
	b := beside{Rules: rules, own: New(site)}
	_ = json.Unmarshal(jsonSchemas, &b.documents) // The rules were made of them.
	return b
}

type beside struct {
	check.Rules
	own *Rules
	// documents has the JSON Schemas by path.
	documents map[string]json.RawMessage
}

func (b beside) Datafile(f *bundle.File, others check.Others) check.Report {
	report := b.Rules.Datafile(f, others)
	if b.own.model.files[f.Schema] == nil {
		return report
	}
	theirs, own := report, b.own.Datafile(f, others)
	for _, name := range own.Names {
		if !slices.ContainsFunc(theirs.Names, func(n check.Name) bool { return slices.Equal(n.At, name.At) }) {
			report.Names = append(report.Names, name)
		}
	}
	for _, d := range own.Diagnostics {
		if d.Code == diagnostic.UnknownField && !b.declares(f.Schema, d.Subject) && !hasFaultAround(theirs.Diagnostics, d.At) {
			report.Diagnostics = append(report.Diagnostics, d)
		}
	}
	return report
}

// declares reports whether a schema has a property of that name, at any depth.
func (b beside) declares(path, key string) bool {
	return bytes.Contains(b.documents[path], append(bundle.AppendString(nil, key), ":{"...))
}

// hasFaultAround reports whether the key's slip is already said, be it as a field that its mapping lacks.
func hasFaultAround(list []diagnostic.Diagnostic, key diagnostic.Path) bool {
	return slices.ContainsFunc(list, func(d diagnostic.Diagnostic) bool {
		return slices.Equal(d.At, key) || len(key) > 0 && slices.Equal(d.At, key[:len(key)-1])
	})
}
