package validator

import (
	"fmt"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/walk"
	"qfleet/internal/core/diagnostic"
)

// graphQLFile names the GraphQL schema in a diagnostic, wherever it was read from.
const graphQLFile = "graphql-schemas/schema.yml"

// Schemas returns the faults of the JSON Schemas and of the GraphQL schema themselves. Their
// files are named as in qontract-schemas. Only one that cannot be read has a line.
func (v *Validator) Schemas() []diagnostic.Diagnostic {
	found := slices.Clone(v.library.faults)
	isBroken := map[string]bool{}
	for _, d := range found {
		isBroken[d.File] = isBroken[d.File] || d.IsError()
	}
	for _, file := range v.files.Members {
		// A site's metaschema would only repeat what Draft 6 has found.
		if name := schemasDir + file.Key; !isBroken[name] {
			found = append(found, inFile(name, v.checkDocument(plain(file.Value)))...)
		}
	}
	if !walk.IsBuiltin(v.graphQL) {
		found = append(found, inFile(graphQLFile, v.checkGraphQL())...)
	}
	diagnostic.Sort(found)
	return found
}

func (v *Validator) checkGraphQL() []diagnostic.Diagnostic {
	var found []diagnostic.Diagnostic
	var confs diagnostic.Path
	// The file may also be a bare list, which names no $schema.
	if file, err := bundle.Decode([]byte(v.graphQL.JSON())); err == nil && file.Is(bundle.Object) {
		found = v.checkDocument(plain(file))
		confs = confs.Key("confs")
	}
	for i, t := range v.walker.Types.All {
		for j, f := range t.Fields {
			if f.IsUnique == nil || t.Field(f.Name) != f {
				continue
			}
			at := confs.Index(i).Key("fields").Index(j).Key("isUnique")
			name := t.Name + "." + f.Name
			if !v.walker.Types.IsOfDatafiles(t) {
				problem := fmt.Sprintf("%s cannot be unique, as %s is not the type of a datafile", name, t.Name)
				found = append(found, faultAt(at, diagnostic.Schema, name, problem))
			}
			if f.Type != nil {
				problem := fmt.Sprintf("%s cannot be unique, as its type %s is not a scalar", name, f.TypeName)
				found = append(found, faultAt(at, diagnostic.Schema, name+" "+f.TypeName, problem))
			}
		}
	}
	return found
}
