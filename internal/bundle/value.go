package bundle

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds of Value.
const (
	Null Kind = iota
	Boolean
	Number
	String
	List
	Object
	// Invalid stands in for a member that must not be read. See File.Invalidate.
	Invalid
)

// String names the kind as a message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "text", "a list", "an object", "invalid"}[k]
}

// Value is decoded JSON. Values of a bundle are shared and must not be changed.
type Value struct {
	Kind Kind
	// Text is the content of a string, or the spelling of a number or boolean.
	// At the top of a file it is the file's path.
	Text string
	// Members are those of an object in order, or the items of a list.
	Members []Member

	parent *Value
}

// Member is one entry of an object or, without a key, of a list.
type Member struct {
	Key   string
	Value *Value
}

// Get returns the member of an object, or nil. Nothing else has members, not
// even a nil Value.
func (v *Value) Get(key string) *Value {
	if v != nil && v.Kind == Object {
		for _, m := range v.Members {
			if m.Key == key {
				return m.Value
			}
		}
	}
	return nil
}

func (v *Value) set(key string, member Value) {
	member.parent = v
	if old := v.Get(key); old != nil {
		*old = member
		return
	}
	v.Members = append(v.Members, Member{key, &member})
}

// Is reports whether v is there and of that kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Float returns a number as JavaScript reads it: infinite if it is too large.
func (v *Value) Float() float64 {
	f, _ := strconv.ParseFloat(v.Text, 64)
	return f
}

// StandIn returns a value of v's kind and Place, with other members.
func (v *Value) StandIn(members []Member) *Value {
	return &Value{Kind: v.Kind, Members: members, parent: v}
}

// Place says where v is, or would be its member key unless that is empty:
// "/ns/web.yml: openshiftResources[2].path".
func (v *Value) Place(key string) string {
	path := ""
	if key != "" {
		path = "." + key
	}
	for ; v.parent != nil; v = v.parent {
		i := slices.IndexFunc(v.parent.Members, func(m Member) bool { return m.Value == v })
		if i < 0 {
			continue // It is a stand-in for its parent.
		}
		if v.parent.Kind == List {
			path = "[" + strconv.Itoa(i) + "]" + path
		} else {
			path = "." + v.parent.Members[i].Key + path
		}
	}
	if path == "" {
		return v.Text
	}
	return v.Text + ": " + strings.TrimPrefix(path, ".")
}
