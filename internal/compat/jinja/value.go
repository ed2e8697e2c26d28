package jinja

import (
	"math"
	"math/big"
	"unicode/utf8"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
)

// List is a Python list.
type List struct {
	Items []any
}

type tuple struct {
	items []any
	group bool // from groupby, with the attributes grouper and list
}

// byteString is Python's bytes.
type byteString string

type rangeValue struct {
	start, stop, step int64
	length            int
}

func (v *rangeValue) at(i int) int64 { return v.start + int64(i)*v.step }

type namespace struct {
	attributes *Dict
}

type undefined struct {
	strict bool
	reason string // if empty, key is a variable or owner lacks it
	owner  string
	key    any
	hidden bool // key may be a secret
	// dict is the owner, in a trial.
	dict *Dict
}

func (u *undefined) failure() *Error {
	e := u.describe()
	if !u.hidden && (u.owner == "" || u.dict != nil) {
		e.Undefined, _ = u.key.(string)
	}
	if u.dict != nil {
		e.Keys = []string{}
		for _, member := range u.dict.entries {
			if key, isText := member.key.(string); isText {
				e.Keys = append(e.Keys, key)
			}
		}
	}
	return e
}

func (u *undefined) describe() *Error {
	key := brief(u.key)
	if u.hidden {
		key = words.Hidden
	}
	switch {
	case u.reason != "":
		return failure("%s", u.reason)
	case u.owner != "":
		return failure("the %s has no attribute or item %s", u.owner, key)
	}
	return failure("%s is undefined", key)
}

func (r *Run) undefinedBecause(reason string) *undefined {
	return &undefined{strict: r.env.Strict, reason: reason}
}

func isUndefined(v any) bool {
	_, ok := v.(*undefined)
	return ok
}

// mustBeDefined is for what even a lenient undefined value does not allow.
func mustBeDefined(v any) {
	if u, ok := v.(*undefined); ok {
		panic(u.failure())
	}
}

// checkStrict is for what only a lenient undefined value allows.
func checkStrict(v any) {
	if u, ok := v.(*undefined); ok && u.strict {
		panic(u.failure())
	}
}

// checkTransparent refuses the values that can do little but be printed, where
// going on would take them for values that lack the operation.
func checkTransparent(v any) {
	switch v.(type) {
	case py.Timestamp, py.Binary, byteString:
		panic(unimplemented("this use of a value of type %s", TypeName(v)))
	}
}

// typeError says that v is of the wrong type, or why it is undefined.
func typeError(v any, what string) *Error {
	mustBeDefined(v)
	checkTransparent(v)
	return failure("a value of type %s %s", TypeName(v), what)
}

// TypeName is the name of v's type, for messages.
func TypeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int64, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case Markup:
		return "Markup"
	case byteString, py.Binary:
		return "bytes"
	case py.Timestamp:
		return "date"
	case *List:
		return "list"
	case *tuple:
		return "tuple"
	case *Dict:
		return "dict"
	case *view:
		return v.kind
	case *rangeValue:
		return "range"
	case *iterator:
		return "generator"
	case *undefined:
		return "undefined"
	case *namespace:
		return "namespace"
	case *loop:
		return "loop"
	case *macro:
		return "macro"
	case *cycler:
		return "cycler"
	case *method:
		return "method"
	}
	return "function"
}

// Truth is Python's bool(v).
func Truth(v any) bool {
	switch v := v.(type) {
	case Markup:
		return v != ""
	case byteString:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case *tuple:
		return len(v.items) > 0
	case *Dict:
		return len(v.entries) > 0
	case *view:
		return len(v.dict.entries) > 0
	case *rangeValue:
		return v.length > 0
	case *undefined:
		checkStrict(v)
		return false
	}
	return py.Truth(v)
}

// size is Python's len(v), if v has a length.
func (r *Run) size(v any) (int, bool) {
	if s, ok := AsString(v); ok {
		r.scan(v)
		return utf8.RuneCountInString(s), true
	}
	switch v := v.(type) {
	case byteString:
		return len(v), true
	case *List:
		return len(v.Items), true
	case *tuple:
		return len(v.items), true
	case *Dict:
		return len(v.entries), true
	case *view:
		return len(v.dict.entries), true
	case *rangeValue:
		return v.length, true
	case *loop:
		return r.loopLength(v), true
	case *undefined:
		checkStrict(v)
		return 0, true
	}
	return 0, false
}

// Len is Python's len(v).
func (r *Run) Len(v any) int {
	n, ok := r.size(v)
	if _, lazy := v.(*iterator); lazy {
		Fail("a generator has no length: put it through the list filter first")
	} else if !ok {
		panic(typeError(v, "has no length"))
	}
	return n
}

// AsString returns the text of a string or of Markup.
func AsString(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Markup:
		return string(v), true
	}
	return "", false
}

func isString(v any) bool {
	_, ok := AsString(v)
	return ok
}

// WantString returns the text of v, and fails unless it is text. What names its use.
func WantString(v any, what string) string {
	s, ok := AsString(v)
	if !ok {
		panic(typeError(v, "will not do for "+what+", which must be text"))
	}
	return s
}

// asIndex returns an integer, clamped to a range in which sums do not overflow.
func asIndex(v any) (int, bool) {
	const limit = math.MaxInt / 4
	if n, ok := smallInt(v); ok {
		return int(min(max(n, -limit), limit)), true
	}
	if n, ok := v.(*big.Int); ok {
		return n.Sign() * limit, true
	}
	return 0, false
}

func wantIndex(v any, what string) int {
	if _, large := v.(*big.Int); large {
		Fail("the integer is too large for %s", what)
	}
	return wantBound(v, what)
}

// wantBound takes an integer of any size, as a slice does.
func wantBound(v any, what string) int {
	n, ok := asIndex(v)
	if !ok {
		panic(typeError(v, "will not do for "+what+", which must be an integer"))
	}
	return n
}

// WantDict fails unless v is a dict. What names its use.
func WantDict(v any, what string) *Dict {
	d, ok := v.(*Dict)
	if !ok {
		panic(typeError(v, "will not do for "+what+", which needs a dict"))
	}
	return d
}

// sequence returns the items of a list or tuple, without copying them.
func sequence(v any) ([]any, bool) {
	switch v := v.(type) {
	case *List:
		return v.Items, true
	case *tuple:
		return v.items, true
	}
	return nil, false
}

// Import makes a value of data from package py, which may be cyclic and is
// never changed. A dict's values are converted only when they are read.
func (r *Run) Import(v any) any {
	switch v := v.(type) {
	case string:
		if !utf8.ValidString(v) {
			panic(unimplemented("text that is not UTF-8, or has half of a surrogate pair"))
		}
	case []any:
		r.Enter()
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = r.Import(item)
		}
		r.Leave()
		return r.NewList(items)
	case *py.Dict:
		return r.importDict(v)
	}
	return v
}

func (r *Run) importDict(source *py.Dict) *Dict {
	if d, ok := r.imported[source]; ok {
		return d
	}
	if r.imported == nil {
		r.imported = map[*py.Dict]*Dict{}
	}
	d := r.NewDict()
	d.entries = make([]entry, 0, source.Len())
	for key, value := range source.All() {
		r.insert(d, entry{id: r.hash(key), key: r.Import(key), value: value, raw: true})
	}
	r.imported[source] = d
	return d
}
