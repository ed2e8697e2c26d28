package compile

import (
	"context"
	"slices"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/source"
)

// MissingResource stands for any resource that a file names and the bundle lacks.
const MissingResource = ""

// readSet is what the answers to one query have depended on, or might have.
type readSet struct {
	root *Root
	// opaque is set if nothing can be ruled out.
	opaque bool
	// lookedUp is set if files of any root may have seen the answer, and failed if it had errors.
	lookedUp, failed bool

	// nested has, by $schema, the fields that the query selects below its items. It
	// is nil until the query has been seen.
	nested map[string][]string
	// referrers has the $schemas whose references it follows backwards.
	referrers map[string]bool
	// met has the $schemas of the files that its answers came from.
	met map[string]bool
	// resources is set if it reads resources. If the query names them, users has
	// the items that have used each.
	resources bool
	users     map[string][]string
}

// recording is a client that fills in a read set.
type recording struct {
	graphql.Client
	reads *readSet
}

func (c recording) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	r := c.reads
	if r.nested == nil {
		r.analyse(request.Query)
	}
	err := c.Client.MakeRequest(ctx, request, response)
	if err != nil {
		r.failed = true
	}
	schemas, known := source.SchemasMet(response)
	if !known {
		r.opaque = true
	}
	for _, name := range schemas {
		r.met[name] = true
	}
	return err
}

// analyse notes what the query's text lets it read.
func (r *readSet) analyse(query string) {
	r.nested = map[string][]string{}
	r.referrers = map[string]bool{}
	r.met = map[string]bool{}
	document, errs := gqlparser.LoadQueryWithRules(schema.Builtin().AST, query, nil)
	if errs != nil {
		r.opaque = true
		return
	}
	r.walk(document.Operations[0].SelectionSet, 0)
}

// walk is at depth 0 in the operation, and at depth 1 in an item.
func (r *readSet) walk(set ast.SelectionSet, depth int) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.InlineFragment:
			r.walk(s.SelectionSet, depth)
		case *ast.FragmentSpread:
			r.walk(s.Definition.SelectionSet, depth)
		case *ast.Field:
			r.walk(s.SelectionSet, depth+1)
			holder := schema.Builtin().Type(s.ObjectDefinition.Name)
			if depth == 0 || holder == nil || holder.Field(s.Name) == nil {
				continue
			}
			if depth > 1 {
				r.nested[holder.Datafile] = append(r.nested[holder.Datafile], s.Name)
			}
			switch field := holder.Field(s.Name); field.Kind() {
			case schema.BackRefs:
				r.referrers[field.Synthetic.Schema] = true
			case schema.ResourceRef:
				r.resources = true
			case schema.DatafileList, schema.ResourceList:
				r.opaque = true
			}
		}
	}
}

// uses notes the resources of an item. A list is rid of repeats each time that it
// has filled its room, as searching it for every item would take quadratic time.
func (r *readSet) uses(item string, resources []string) {
	for _, path := range resources {
		users := r.users[path]
		if len(users) == cap(users) {
			slices.Sort(users)
			users = slices.Compact(users)
			users = slices.Grow(users, len(users))
		}
		r.users[path] = append(users, item)
	}
}

// stale is the part of a query's answer that must be read again.
type stale struct {
	whole bool
	paths map[string]bool
}

// staleAfter finds what the changes may have done to the answer. If strict, a file with a
// dangling $ref is broken, and so is read again anyway once its target is added.
func (r *readSet) staleAfter(changes []source.Change, strict bool) stale {
	lookupFailed := r.lookedUp && r.failed // That breaks no file, even if strict.
	hidesDanglingRefs := !strict || lookupFailed
	s := stale{paths: map[string]bool{}}
	for _, c := range changes {
		if r.opaque || r.seesAnywhere(c, c.Added && hidesDanglingRefs) {
			return stale{whole: true}
		}
		switch {
		case c.Resource && c.Added:
			s.add(r.users[MissingResource]...)
		case c.Resource:
			s.add(r.users[c.Path]...)
		case c.Schema == r.root.schema:
			s.add(c.Path)
		}
	}
	return s
}

func (s stale) isEmpty() bool { return !s.whole && len(s.paths) == 0 }

func (s stale) add(paths ...string) {
	for _, path := range paths {
		s.paths[path] = true
	}
}

// seesAnywhere reports whether items that we cannot name may show the change.
// Awaited says that one of them may have had a dangling $ref to the file.
func (r *readSet) seesAnywhere(c source.Change, awaited bool) bool {
	switch {
	case c.Resource:
		return r.resources && r.users == nil
	case r.referrers[c.Schema]:
		return true
	case !isRootSchema(c.Schema):
		mayHaveBeenRead := !c.Added && r.met[c.Schema]
		return awaited || mayHaveBeenRead
	}
	// The files of a root change all the time, mostly in ways that others do not see.
	fields := r.nested[c.Schema]
	if awaited || c.Removed {
		return len(fields) > 0
	}
	return slices.ContainsFunc(c.Keys, func(key string) bool { return slices.Contains(fields, key) })
}
