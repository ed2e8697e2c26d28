package schema

import (
	"cmp"
	"fmt"
	"strings"
)

const jsonScalar = "scalar JSON\n"

// SDL returns the schema in GraphQL's definition language.
func (s *Schema) SDL() string {
	var parts []string
	for _, def := range s.Definitions {
		if t := s.types[def.Name]; t != nil {
			parts = append(parts, s.declare(t))
		} else if !def.BuiltIn {
			parts = append(parts, jsonScalar)
		}
	}
	return strings.Join(parts, "\n")
}

func (s *Schema) declare(t *Type) string {
	var sdl strings.Builder
	keyword := "type"
	if t.IsInterface {
		keyword = "interface"
	}
	fmt.Fprintf(&sdl, "%s %s", keyword, t.Name)
	if names := s.interfaces(t); len(names) > 0 {
		fmt.Fprintf(&sdl, " implements %s", strings.Join(names, " & "))
	}
	if len(t.Fields) == 0 {
		return sdl.String() + "\n" // invalid too, but reported by name rather than as a syntax error
	}
	sdl.WriteString(" {\n")
	for _, f := range t.Fields {
		fmt.Fprintf(&sdl, "  %s%s: %s\n", f.Name, s.arguments(f), typeOf(f))
	}
	return sdl.String() + "}\n"
}

func (s *Schema) interfaces(t *Type) []string {
	var names []string
	isDatafile := s.datafiles[t.Datafile] == t
	if parent := s.types[t.Interface]; parent != nil && parent.IsInterface {
		names = append(names, parent.Name)
		isDatafile = isDatafile || s.datafiles[parent.Datafile] == parent
	}
	if isDatafile && s.types[datafileType] != nil && t.Interface != datafileType {
		names = append(names, datafileType)
	}
	return names
}

func (s *Schema) arguments(f *Field) string {
	switch f.Kind() {
	case ResourceList:
		return "(path: String, schema: String)"
	case DatafileList:
		var args []string
		if listed := s.types[f.Type]; listed != nil {
			for _, member := range listed.Fields {
				if member.IsSearchable && member.Name != "path" && member.Name != "filter" {
					args = append(args, member.Name+": String")
				}
			}
		}
		return "(" + strings.Join(append(args, "path: String", "filter: JSON"), ", ") + ")"
	default:
		return ""
	}
}

func typeOf(f *Field) string {
	if f.Kind() == ResourceRef {
		return resourceType
	}
	name := cmp.Or(scalars[f.Type], f.Type)
	if f.IsList {
		name = "[" + name + "!]"
	}
	if f.IsRequired {
		name += "!"
	}
	return name
}
