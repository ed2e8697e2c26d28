package schema

// Type is one entry of confs: an object type or an interface.
type Type struct {
	Name   string   `json:"name"`
	Fields []*Field `json:"fields"`
	// Interface names the interface that the type implements.
	Interface string `json:"interface,omitempty"`
	// Datafile is the $schema of the datafiles that are of this type.
	Datafile    string     `json:"datafile,omitempty"`
	IsInterface bool       `json:"isInterface,omitempty"`
	Resolve     Resolution `json:"interfaceResolve,omitzero"`

	fields map[string]*Field
}

// Field returns the field of that name, or nil.
func (t *Type) Field(name string) *Field { return t.fields[name] }

// Resolution says how an interface finds the concrete type of a value.
type Resolution struct {
	Strategy string            `json:"strategy"`
	Field    string            `json:"field,omitempty"`
	FieldMap map[string]string `json:"fieldMap,omitempty"`
}

// The strategies of a Resolution.
const (
	ByFieldMap = "fieldMap" // the type is FieldMap[value[Field]]
	BySchema   = "schema"   // the type is the one whose Datafile is the value's $schema
)

// Field is one field of a Type.
type Field struct {
	Name string `json:"name"`
	// Type is string, int, float, boolean, json or the name of a Type.
	Type       string `json:"type"`
	IsList     bool   `json:"isList,omitempty"`
	IsRequired bool   `json:"isRequired,omitempty"`
	// IsInterface repeats what Type says. Only qontract-server needs it.
	IsInterface bool `json:"isInterface,omitempty"`
	// IsSearchable makes the field an argument wherever its type is listed.
	IsSearchable    bool      `json:"isSearchable,omitempty"`
	DatafileSchema  string    `json:"datafileSchema,omitempty"`
	Synthetic       Synthetic `json:"synthetic,omitzero"`
	IsResource      bool      `json:"isResource,omitempty"`
	ResolveResource bool      `json:"resolveResource,omitempty"`
}

// Synthetic is a back reference: the datafiles of Schema that have a $ref to
// this one at the dotted path SubAttr.
type Synthetic struct {
	Schema  string `json:"schema"`
	SubAttr string `json:"subAttr"`
}

// Kind says where the value of a field comes from.
type Kind int

// The kinds of field.
const (
	Stored       Kind = iota // the member of the same name
	DatafileList             // the datafiles of DatafileSchema
	BackRefs                 // see Synthetic
	ResourceRef              // the resource whose path the member holds
	ResourceList             // the bundle's resources
)

// Kind returns the kind of f.
func (f *Field) Kind() Kind {
	switch {
	case f.DatafileSchema != "":
		return DatafileList
	case f.Synthetic != Synthetic{}:
		return BackRefs
	case f.IsResource && f.ResolveResource && f.Type == "string":
		return ResourceRef
	case f.IsResource && f.Type == resourceType:
		return ResourceList
	}
	return Stored
}

const (
	resourceType = "Resource_v1"
	datafileType = "DatafileObject_v1"
)

// scalars maps the scalar names of confs to GraphQL's.
var scalars = map[string]string{"string": "String", "int": "Int", "float": "Float", "boolean": "Boolean", "json": "JSON"}
