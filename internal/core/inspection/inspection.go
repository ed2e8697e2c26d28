// Package inspection is what an integration finds out about a step without
// secrets, clusters or the network.
package inspection

import "qfleet/internal/core/diagnostic"

// Object is one object that a step wants, or fails to make.
type Object struct {
	// Datafile is the path of the one that wants it. It may be empty for a sound object with a Field.
	Datafile string
	// Field is the one of a datafile that the object is made from, unless it has an Entry.
	Field string
	// Entry is zero unless an item of openshiftResources asks for it.
	Entry Entry
	// Resource is the file that it is made from, "resources/a.yml"; or empty.
	Resource string
	// ID is zero if the kind or the name is not known for certain.
	ID ID
	// NameLine is the line of its name in Resource.
	NameLine int
	Faults   []Fault
}

// Entry tells an item from the others of a namespace and its shared resources.
type Entry struct {
	Provider, Path string
	// Earlier counts the items before it that have the same provider and path.
	Earlier int
}

// ID tells an object from the others of its target.
type ID struct{ Group, Kind, Name string }

func (id ID) String() string { return id.Kind + "/" + id.Name }

// Fault is a diagnostic that may be mended in the resource, in a datafile, or in either.
type Fault struct {
	// Diagnostic has no File if only a datafile can be at fault.
	diagnostic.Diagnostic
	// InDatafile is nil if only the resource can be at fault.
	InDatafile *Place
}

// Place is where in the object's datafile a fault lies. If it is a $ref, the fault
// lies in the file that is referred to.
type Place struct {
	// InEntry has At start from the object's entry, which may be in a shared file.
	InEntry bool
	At      diagnostic.Path
	// Value, unless empty, is the one at fault somewhere below At.
	Value string
}

// InEntry is the place of an entry's field, or with no key of the entry.
func InEntry(key string) *Place {
	place := &Place{InEntry: true}
	if key != "" {
		place.At = place.At.Key(key)
	}
	return place
}

// InField is the place of a field of the object's datafile.
func InField(key string) *Place { return &Place{At: diagnostic.Path{}.Key(key)} }
