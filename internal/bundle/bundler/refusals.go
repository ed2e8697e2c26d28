package bundler

import (
	"slices"
	"strings"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/validator"
	"qfleet/internal/core/diagnostic"
)

// Refusals returns the faults with which no bundle may be written, valid or not: a file that
// cannot be read, as it would pass for deleted, and what keeps qontract-server from loading it.
func Refusals(in Input) []diagnostic.Diagnostic {
	var found []diagnostic.Diagnostic
	for _, d := range in.Files.Diagnostics {
		if d.IsError() && d.Code == diagnostic.Unreadable {
			found = append(found, d)
		}
	}
	if schemas, err := validator.Decode(in.JSONSchemas); err == nil {
		found = append(found, validator.Unreadable(schemas)...)
	}
	for _, field := range syntheticFields(in.Files.Schema) {
		keys := strings.Split(field.SubAttr+".$ref", ".")
		for _, f := range in.Files.Datafiles.OfSchema(field.Schema) {
			found = append(found, scalarsOnTheWay(f, f.Value(), nil, keys)...)
		}
	}
	diagnostic.Sort(found)
	return slices.CompactFunc(found, func(a, b diagnostic.Diagnostic) bool { return a.String() == b.String() })
}

func syntheticFields(s *schema.Schema) []schema.Synthetic {
	var fields []schema.Synthetic
	for _, definition := range s.Definitions {
		t := s.Type(definition.Name)
		if t == nil {
			continue
		}
		for _, f := range t.Fields {
			if f.Kind() == schema.BackRefs && !slices.Contains(fields, f.Synthetic) {
				fields = append(fields, f.Synthetic)
			}
		}
	}
	return fields
}

// scalarsOnTheWay follows keys through mappings and lists, as the server does when it
// indexes back references. It cannot look into a scalar, and then gives up the whole bundle.
func scalarsOnTheWay(f *bundle.File, v *bundle.Value, at diagnostic.Path, keys []string) []diagnostic.Diagnostic {
	switch {
	case v == nil || len(keys) == 0:
		return nil
	case v.Kind == bundle.Object:
		return scalarsOnTheWay(f, v.Get(keys[0]), at.Key(keys[0]), keys[1:])
	case v.Kind == bundle.List:
		var found []diagnostic.Diagnostic
		for i, item := range v.Members {
			found = append(found, scalarsOnTheWay(f, item.Value, at.Index(i), keys)...)
		}
		return found
	}
	return []diagnostic.Diagnostic{{
		File: bundle.DataDir + f.Path, At: at, Severity: diagnostic.Error, Code: diagnostic.WrongType,
		Message: at.String() + ": must be a mapping with " + keys[0] + ", but is " + v.Kind.String() + "; qontract-server would not load the bundle",
	}}
}
