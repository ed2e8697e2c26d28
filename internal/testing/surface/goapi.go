package surface

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
)

// GoAPI lists the exported names of the public packages, and the exported members of each
// type that those lead to. A member is "name: signature". The module's own types stand
// between « and », as APIBreaks tells them apart by how they are reached, not by name.
func (s *Source) GoAPI() []string {
	w := &apiWalk{seen: map[*types.TypeName]bool{}}
	var groups []group
	for _, p := range s.packages {
		if !isPublic(p) {
			continue
		}
		if members := w.packageMembers(p.Types); len(members) > 0 {
			groups = append(groups, group{title: packageTitle + p.PkgPath, lines: members})
		}
	}
	for i := 0; i < len(w.reached); i++ {
		named := w.reached[i]
		groups = append(groups, group{title: typeName(named), lines: w.typeMembers(named)})
	}
	slices.SortFunc(groups, func(a, b group) int { return strings.Compare(a.title, b.title) })
	return format(groups)
}

const packageTitle = "package "

// apiWalk spells types, and notes those of the module that it meets.
type apiWalk struct {
	seen    map[*types.TypeName]bool
	reached []*types.Named
}

func typeName(t *types.Named) string {
	return "«" + strings.TrimPrefix(t.Obj().Pkg().Path(), module+"/") + "." + t.Obj().Name() + "»"
}

func (w *apiWalk) packageMembers(p *types.Package) (members []string) {
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		spelt := w.spell(object.Type())
		switch object := object.(type) {
		case *types.Const:
			spelt = "const " + spelt + " = " + object.Val().ExactString()
		case *types.Var:
			spelt = "var " + spelt
		case *types.TypeName:
			spelt = "type " + spelt
		}
		members = append(members, name+": "+spelt)
	}
	return members
}

func (w *apiWalk) typeMembers(t *types.Named) []string {
	kind := "struct"
	if _, isStruct := t.Underlying().(*types.Struct); !isStruct {
		kind = w.spell(t.Underlying())
	}
	members := []string{"(kind): " + w.typeParameters(t.TypeParams()) + kind}
	if types.Comparable(t) {
		members = append(members, "(comparable): yes")
	}
	for _, field := range fieldsOf(t) {
		members = append(members, field.Name()+": "+w.spell(field.Type()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method.Obj().Exported() {
			members = append(members, method.Obj().Name()+"(): "+w.spell(method.Type()))
		}
	}
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			members = append(members, method.Obj().Name()+"() on a value: yes")
		}
	}
	return sorted(members)
}

// fieldsOf returns the exported fields that a selector finds, promoted ones included.
func fieldsOf(t types.Type) (fields []*types.Var) {
	for _, name := range fieldNames(t, map[types.Type]bool{}) {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		if field, isField := found.(*types.Var); isField {
			fields = append(fields, field)
		}
	}
	return fields
}

func fieldNames(t types.Type, seen map[types.Type]bool) (names []string) {
	s, isStruct := pointee(t).Underlying().(*types.Struct)
	if !isStruct || seen[s] {
		return nil
	}
	seen[s] = true
	for field := range s.Fields() {
		if field.Exported() {
			names = append(names, field.Name())
		}
		if field.Embedded() {
			names = append(names, fieldNames(field.Type(), seen)...)
		}
	}
	return names
}

func pointee(t types.Type) types.Type {
	if pointer, isPointer := types.Unalias(t).(*types.Pointer); isPointer {
		return pointer.Elem()
	}
	return t
}

// spell leaves out what callers cannot depend on: aliases, and the names of parameters.
func (w *apiWalk) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return w.spellNamed(t)
	case *types.TypeParam:
		return fmt.Sprint("T", t.Index())
	case *types.Pointer:
		return "*" + w.spell(t.Elem())
	case *types.Slice:
		return "[]" + w.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), w.spell(t.Elem()))
	case *types.Map:
		return "map[" + w.spell(t.Key()) + "]" + w.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + w.spell(t.Elem())
	case *types.Signature:
		return w.spellFunc(t)
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name()+" "+w.spell(field.Type()))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		return w.spellInterface(t)
	default:
		return t.String()
	}
}

func (w *apiWalk) spellNamed(t *types.Named) string {
	name := t.Obj().Name()
	switch p := t.Obj().Pkg(); {
	case p == nil:
	case inModule(p.Path()):
		name = typeName(t)
		w.reach(t.Origin())
	default:
		name = p.Path() + "." + name
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, w.spell(argument))
	}
	return name + bracketed(arguments)
}

func (w *apiWalk) reach(t *types.Named) {
	if !w.seen[t.Obj()] {
		w.seen[t.Obj()] = true
		w.reached = append(w.reached, t)
	}
}

func (w *apiWalk) spellFunc(t *types.Signature) string {
	parameters := w.spellAll(t.Params())
	if t.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	spelt := "func" + w.typeParameters(t.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	if results := w.spellAll(t.Results()); len(results) > 0 {
		spelt += " (" + strings.Join(results, ", ") + ")"
	}
	return spelt
}

// spellInterface is whole, since a new method breaks those who implement it. They
// cannot if it has a private one, and then only its exported methods count.
func (w *apiWalk) spellInterface(t *types.Interface) string {
	if !t.IsMethodSet() {
		return t.String()
	}
	var methods []string
	for method := range t.Methods() {
		if method.Exported() {
			methods = append(methods, method.Name()+" "+w.spell(method.Type()))
		} else {
			methods = append(methods, "(private)")
		}
	}
	return "interface{" + strings.Join(sorted(methods), "; ") + "}"
}

func (w *apiWalk) spellAll(list *types.Tuple) (spelt []string) {
	for v := range list.Variables() {
		spelt = append(spelt, w.spell(v.Type()))
	}
	return spelt
}

func (w *apiWalk) typeParameters(list *types.TypeParamList) string {
	var constraints []string
	for parameter := range list.TypeParams() {
		constraints = append(constraints, w.spell(parameter.Constraint()))
	}
	return bracketed(constraints)
}

func bracketed(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ", ") + "]"
}
