package bundler

import (
	"crypto/sha256"
	"encoding/hex"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/walk"
)

const metaschema = "/metaschema-1.json"

// additions are what the JSON Schemas let a bundler add to the files.
type additions struct {
	files  *bundle.Bundle
	walker *walk.Walker

	// identified has the JSON of each datafile in which a list item got an identifier.
	identified map[*bundle.File][]byte
	// listed has the identifier of each datafile that some list refers to; nil if it has none.
	listed   map[*bundle.File]*bundle.Value
	backrefs map[string][]backref
}

// postprocess finds the additions, and gives the schemas the properties that allow them.
func postprocess(files *bundle.Bundle, schemas *bundle.Value, walker *walk.Walker) *additions {
	for _, file := range schemas.Members {
		own, properties := file.Value.Get("$schema"), file.Value.Get("properties")
		if own != nil && own.Text == metaschema && properties.Is(bundle.Object) {
			set(properties, walk.ChecksumKey, textMapping("description", "sha256sum of the datafile", "type", "string"))
		}
	}
	a := &additions{
		files: files, walker: walker,
		identified: map[*bundle.File][]byte{}, listed: map[*bundle.File]*bundle.Value{}, backrefs: map[string][]backref{},
	}
	for _, f := range files.Datafiles.All() {
		a.examine(f)
	}
	return a
}

func (a *additions) examine(f *bundle.File) {
	top, isChanged := decode(f.Raw), false
	var backrefs []backref
	a.walker.Datafile(top, f.Schema, func(n *walk.Node) {
		if n.Schema.NamesResource() && n.Value.Kind == bundle.String {
			backrefs = append(backrefs, backref{f, n.Path(), n.Value.Text})
		}
		if ref := n.Value.Get("$ref"); n.Step.InList && ref.Is(bundle.String) {
			a.noteListed(a.files.Datafiles.Get(ref.Text))
		}
		if n.Identifying != nil {
			set(n.Value, walk.IdentifierKey, identifier(walk.Identity(n.Value, n.Identifying)))
			allowIdentifier(n.Schema)
			if n.Around != nil {
				addIdentifierProperty(n.Around.Source)
			}
			isChanged = true
		}
	})
	sortAsWritten(backrefs, a.files.Text(f.Path))
	for _, ref := range backrefs {
		a.backrefs[ref.resource] = append(a.backrefs[ref.resource], ref)
	}
	if isChanged {
		a.identified[f] = appendJSON(nil, top)
	}
}

func (a *additions) noteListed(f *bundle.File) {
	if _, isKnown := a.listed[f]; isKnown || f == nil {
		return
	}
	a.listed[f] = nil
	t, s := a.walker.Types.OfDatafile(f.Schema), a.walker.Schema(f.Schema)
	if t == nil || s == nil {
		return
	}
	if identity := walk.Identity(decode(f.Raw), t.Identifying); identity != nil {
		a.listed[f] = identifier(identity)
		allowIdentifier(s)
	}
}

func identifier(identity *bundle.Value) *bundle.Value {
	sum := sha256.Sum256(appendJSON(nil, identity))
	return text(hex.EncodeToString(sum[:]))
}

// allowIdentifier covers each branch too, as it is not known which one the value has taken.
func allowIdentifier(s *walk.Schema) {
	if s == nil {
		return
	}
	addIdentifierProperty(s.Source)
	if oneOf := s.Source.Get("oneOf"); oneOf.Is(bundle.List) {
		for _, branch := range oneOf.Members {
			addIdentifierProperty(branch.Value)
		}
	}
}

func addIdentifierProperty(s *bundle.Value) {
	if properties := s.Get("properties"); properties.Is(bundle.Object) && len(properties.Members) > 0 {
		set(properties, walk.IdentifierKey, textMapping("type", "string"))
	}
}

func (a *additions) datafile(f *bundle.File) []byte {
	json, ok := a.identified[f]
	if !ok {
		json = f.Raw
	}
	if a.listed[f] == nil {
		return json
	}
	top := decode(json)
	set(top, walk.IdentifierKey, a.listed[f])
	return appendJSON(nil, top)
}

func (a *additions) resource(f *bundle.File) []byte {
	top := decode(f.Raw)
	if known := top.Get("backrefs"); known != nil && len(known.Members) > 0 {
		return f.Raw // It is from a bundle.json, and their order could not be found again.
	}
	set(top, "backrefs", backrefList(a.backrefs[f.Path]))
	return appendJSON(nil, top)
}
