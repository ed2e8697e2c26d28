package surface

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// The packages, by name, whose JSON is a promise. Each reads and writes it through generic functions.
var jsonRoles = map[string]string{
	"integrations": "step",   // Fragments and checkpoints.
	"messages":     "stored", // Records and messages in NATS.
	"api":          "http",
	"main":         "output", // Of -o json.
}

// JSON lists the fields of each type that is stored, served or printed, in their order.
// A title is the role, and then the type's name, which is only for people.
func (s *Source) JSON() []string {
	coders, enumerations := s.coders(), s.enumerations()
	shapes := map[string][]string{}
	for _, p := range s.packages {
		for id, instance := range p.TypesInfo.Instances {
			role, codes := coders[p.TypesInfo.Uses[id]]
			if !codes {
				continue
			}
			if role == "step" {
				role += "/" + p.Name
			}
			for argument := range instance.TypeArgs.Types() {
				w := &shapeWalk{enumerations: enumerations}
				w.walk("$", argument)
				if !w.generic {
					shapes[role+" "+types.TypeString(pointee(argument), (*types.Package).Name)] = w.lines
				}
			}
		}
	}
	var groups []group
	for _, title := range slices.Sorted(maps.Keys(shapes)) {
		groups = append(groups, group{title: title, lines: shapes[title]})
	}
	return format(groups)
}

// coders finds the generic functions that use encoding/json, or another such function, with their role.
func (s *Source) coders() map[types.Object]string {
	roles := map[types.Object]string{}
	for found := -1; found < len(roles); {
		found = len(roles)
		for _, p := range s.packages {
			for _, f := range genericFunctions(p) {
				if role := roleOf(p, f, roles); role != "" {
					roles[p.TypesInfo.Defs[f.Name]] = role
				}
			}
		}
	}
	return roles
}

func genericFunctions(p *packages.Package) (functions []*ast.FuncDecl) {
	for _, file := range p.Syntax {
		for _, declaration := range file.Decls {
			if f, isFunction := declaration.(*ast.FuncDecl); isFunction && f.Type.TypeParams != nil {
				functions = append(functions, f)
			}
		}
	}
	return functions
}

func roleOf(p *packages.Package, f *ast.FuncDecl, known map[types.Object]string) (role string) {
	for node := range ast.Preorder(f.Body) {
		id, _ := node.(*ast.Ident)
		used, isFunction := p.TypesInfo.Uses[id].(*types.Func)
		switch {
		case !isFunction || used.Pkg() == nil:
		case used.Pkg().Path() == "encoding/json", used.Pkg().Path() == "qfleet/internal/base/fastjson":
			role = cmp.Or(role, jsonRoles[p.Name])
		default:
			role = cmp.Or(role, known[used.Origin()])
		}
	}
	return role
}

// shapeWalk lists the values in a type's JSON, as "PATH KIND".
type shapeWalk struct {
	enumerations map[types.Type][]string
	lines        []string
	// within has the structs on the way here, to end a recursion.
	within []*types.Struct
	// generic says that the type is not known yet.
	generic bool
}

func (w *shapeWalk) add(path, kind string) { w.lines = append(w.lines, path+" "+kind) }

func (w *shapeWalk) walk(path string, t types.Type) {
	t = types.Unalias(pointee(t))
	if _, isParameter := t.(*types.TypeParam); isParameter {
		w.generic = true
		return
	}
	if kind := ownEncoding(t); kind != "" {
		w.add(path, kind)
		return
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		w.add(path, basicKind(u))
		for _, value := range w.enumerations[t] {
			w.add(path, "= "+value)
		}
	case *types.Slice:
		w.walk(path+"[]", u.Elem())
	case *types.Array:
		w.walk(path+"[]", u.Elem())
	case *types.Map:
		w.walk(path+".*", u.Elem())
	case *types.Struct:
		w.walkStruct(path, u)
	default:
		w.add(path, "any")
	}
}

func (w *shapeWalk) walkStruct(path string, s *types.Struct) {
	if slices.Contains(w.within, s) {
		w.add(path, "recursive")
		return
	}
	w.within = append(w.within, s)
	defer func() { w.within = w.within[:len(w.within)-1] }()
	for i := range s.NumFields() {
		field := s.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ",")
		embedded, isStruct := pointee(field.Type()).Underlying().(*types.Struct)
		switch {
		case name == "-":
		case field.Embedded() && isStruct && name == "":
			w.walkStruct(path, embedded)
		case field.Exported():
			w.walk(path+"."+cmp.Or(name, field.Name())+optionMark(options), field.Type())
		}
	}
}

// optionMark shows a field that may be left out with a question mark.
func optionMark(options string) string {
	switch options {
	case "":
		return ""
	case "omitempty", "omitzero":
		return "?"
	}
	return "(" + options + ")"
}

// ownEncoding names the form of a type that encodes itself.
func ownEncoding(t types.Type) string {
	named, isNamed := t.(*types.Named)
	if !isNamed {
		return ""
	}
	methods := types.NewMethodSet(types.NewPointer(t))
	if methods.Lookup(nil, "MarshalJSON") == nil && methods.Lookup(nil, "MarshalText") == nil {
		return ""
	}
	if inModule(named.Obj().Pkg().Path()) {
		return "custom"
	}
	return named.Obj().Pkg().Name() + "." + named.Obj().Name()
}

func basicKind(t *types.Basic) string {
	switch {
	case t.Kind() == types.Byte:
		return "byte"
	case t.Info()&types.IsInteger != 0:
		return "integer"
	case t.Info()&types.IsFloat != 0:
		return "number"
	}
	return t.Name()
}

// enumerations has the values of the constants of each of the module's types.
func (s *Source) enumerations() map[types.Type][]string {
	values := map[types.Type][]string{}
	for _, p := range s.packages {
		for _, name := range p.Types.Scope().Names() {
			c, isConstant := p.Types.Scope().Lookup(name).(*types.Const)
			if !isConstant {
				continue
			}
			if t, isNamed := types.Unalias(c.Type()).(*types.Named); isNamed && inModule(t.Obj().Pkg().Path()) {
				values[t] = sorted(append(values[t], fmt.Sprintf("%#v", constant.Val(c.Val()))))
			}
		}
	}
	return values
}

// JSONBreaks compares two results of JSON. Each pinned type must have a successor in its
// role, under any name, that has all of its fields in the same order.
func JSONBreaks(pinned, today []string) (breaks []string) {
	successors := parse(today)
	for _, was := range parse(pinned) {
		role, _, _ := strings.Cut(was.title, " ")
		least := was.lines
		for _, successor := range successors {
			if !strings.HasPrefix(successor.title, role+" ") {
				continue
			}
			if lost := lostFrom(was.lines, successor.lines); len(lost) < len(least) {
				least = lost
			}
		}
		for _, line := range least {
			breaks = append(breaks, was.title+": "+line)
		}
	}
	return breaks
}

// lostFrom returns the pinned lines that today's lack, or have in another order.
func lostFrom(pinned, today []string) (lost []string) {
	for _, line := range pinned {
		i := slices.Index(today, line)
		if i < 0 {
			lost = append(lost, line)
			continue
		}
		today = today[i+1:]
	}
	return lost
}
