package validator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/walk"
	"qfleet/internal/core/diagnostic"
)

func (x *examination) noteName(n *walk.Node) {
	if n.Field == nil || n.Field.UniqueIn == nil {
		return
	}
	name := check.Name{At: n.Path(), Group: n.Field.Name + " of another " + x.nouns[n.Field.UniqueIn], Value: spell(plain(n.Value))}
	key := [2]string{name.Group, name.Value}
	if first := x.names[key]; first != nil {
		x.fail(n, diagnostic.DuplicateName, name.Value, fmt.Sprintf("%s is also the %s, at %s", words.Quote(name.Value), name.Group, first.Path()))
		n.Parent.Identifying = nil // Its list need not say so again.
		return
	}
	x.names[key] = n
	x.report.Names = append(x.report.Names, name)
}

var (
	version = regexp.MustCompile(`_v\d+$`)
	// capitalised matches a word of a type's name, unless it is an abbreviation.
	capitalised = regexp.MustCompile(`[A-Z][a-z]+`)
)

// nounsOf gives each type its name in words: "AWS account" for AWSAccount_v1. Types that
// would share one keep their own, as a noun also says among what a name is unique.
func nounsOf(types []*walk.Type) map[*walk.Type]string {
	nouns, uses := map[*walk.Type]string{}, map[string]int{}
	for _, t := range types {
		spaced := capitalised.ReplaceAllStringFunc(version.ReplaceAllString(t.Name, ""), func(word string) string {
			return " " + strings.ToLower(word) + " "
		})
		nouns[t] = strings.Join(strings.Fields(spaced), " ")
		uses[nouns[t]]++
	}
	for t, noun := range nouns {
		if uses[noun] > 1 {
			nouns[t] = t.Name
		}
	}
	return nouns
}

// noteItem keeps a mapping for checkRepeats. As in qontract-validator, one that has selected
// its type in an interface is not compared: the same template may be listed twice.
func (x *examination) noteItem(n *walk.Node) {
	isCompared := (n.Identifying != nil && n.Field != nil) || n.Value.Get("$ref").Is(bundle.String)
	if n.Step.InList && isCompared && len(n.Parent.Value.Members) > 1 {
		x.items[n.Parent] = append(x.items[n.Parent], n)
	}
}

// identity is what no two items of a list may share.
type identity struct {
	// fields are all that the item's type marks, and values those that the item has.
	fields, values string
}

func (x *examination) checkRepeats(list *walk.Node) {
	items := x.items[list]
	delete(x.items, list)
	if len(items) < 2 {
		return
	}
	identify := x.identityOf
	if x.pathsIdentify(items) {
		identify = func(item *walk.Node) identity { return identity{values: refOf(item)} }
	}
	first := make(map[identity]*walk.Node, len(items))
	for _, item := range items {
		id := identify(item)
		earlier := first[id]
		switch {
		case id.values == "":
		case earlier == nil:
			first[id] = item
		case refOf(item) != "" && refOf(item) == refOf(earlier):
			x.fail(item, diagnostic.DuplicateName, refOf(item), fmt.Sprintf("%s is listed already, as item [%d]", words.Quote(refOf(item)), earlier.Step.Index))
		default:
			x.fail(item, diagnostic.DuplicateName, id.values, fmt.Sprintf("has the same %s as item [%d]", id.fields, earlier.Step.Index))
		}
	}
}

// refOf returns "" for an item that is written in place.
func refOf(item *walk.Node) string {
	if ref := item.Value.Get("$ref"); ref.Is(bundle.String) {
		return ref.Text
	}
	return ""
}

// identityOf returns the zero identity for an item that may be repeated.
func (x *examination) identityOf(item *walk.Node) identity {
	path := refOf(item)
	if path == "" {
		return newIdentity(item.Field.Type, walk.Identity(item.Value, item.Identifying))
	}
	t := x.typeAt(path)
	if t == nil || t.Identifying == nil {
		return identity{}
	}
	if known, ok := x.identities[path]; ok {
		return known
	}
	x.identities[path] = newIdentity(t, walk.Identity(x.content(path), t.Identifying))
	return x.identities[path]
}

func newIdentity(t *walk.Type, members *bundle.Value) identity {
	if members == nil {
		return identity{}
	}
	return identity{strings.Join(t.Identifying, " and "), string(members.AppendJSON(nil))}
}

// typeAt returns the type of another datafile, or nil.
func (x *examination) typeAt(path string) *walk.Type {
	name, found := x.others.SchemaOf(path)
	if !found || x.walker.Schema(name) == nil {
		return nil
	}
	return x.walker.Types.OfDatafile(name)
}

// pathsIdentify reports whether the items all refer to files of one type that has a unique
// field. Two such files that look alike are at fault themselves, not the list; and the
// list's file need not be examined again when they change.
func (x *examination) pathsIdentify(items []*walk.Node) bool {
	t := x.typeAt(refOf(items[0]))
	if t == nil || slices.ContainsFunc(items, func(item *walk.Node) bool { return x.typeAt(refOf(item)) != t }) {
		return false
	}
	return slices.ContainsFunc(t.Fields, func(f *walk.Field) bool { return f.UniqueIn != nil && f.IsRequired })
}
