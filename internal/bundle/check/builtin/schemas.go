package builtin

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/bundle"
	"qfleet/internal/core/diagnostic"
)

// checkSchema reports whether a file's $schema is a slip.
func (w *walk) checkSchema(name string, content *bundle.Value) bool {
	d := diagnostic.Diagnostic{Code: diagnostic.UnknownSchema, Subject: name}
	own := w.model.files[name]
	if own == nil && (w.model.siteSchemas[name] || slices.Contains(realSchemas, name) || len(name) > longestName) {
		return false
	}
	var spelt spelling
	if own == nil {
		spelt = w.model.judge(name)
	}
	kind := kindByKeys(content, own)
	switch {
	case kind != nil && (own != nil || spelt.isOwnDir) && !slices.Contains(spelt.near, kind.schema):
		d.Meant = []string{kind.schema}
		d.Message = fmt.Sprintf("the $schema %s does not go with %s; did you mean %q?", words.Quote(name), strings.Join(kind.keys, " and "), kind.schema)
	case spelt.near != nil:
		d.Meant = spelt.near
		d.Message = fmt.Sprintf("unknown $schema %s; did you mean %s? qfleet reads: %s", words.Quote(name), quoted(d.Meant), strings.Join(w.model.schemas, ", "))
	default:
		return false
	}
	w.enterKey("$schema")
	w.keyFault(d)
	w.leave()
	return true
}

// signature is keys that, in qontract-schemas, only the files of one $schema have all of.
type signature struct {
	schema string
	keys   []string
}

var signatures = []signature{
	{"/openshift/namespace-1.yml", []string{"cluster", "environment"}},
	{"/openshift/cluster-1.yml", []string{"serverUrl", "elbFQDN"}},
	{"/openshift/shared-resources-1.yml", []string{"openshiftResources"}},
	{"/app-sre/saas-file-2.yml", []string{"resourceTemplates"}},
}

// kindByKeys returns nil if the keys tell nothing, or fit own. That is nil for an unknown $schema.
func kindByKeys(content *bundle.Value, own *shape) *signature {
	for i, kind := range signatures {
		if slices.ContainsFunc(kind.keys, func(key string) bool { return content.Get(key) == nil }) {
			continue
		}
		if own != nil && (slices.Contains(own.schemas, kind.schema) || own.accepts(kind.keys[0])) {
			return nil
		}
		return &signatures[i]
	}
	return nil
}

// spelling is what the name of an unknown $schema tells.
type spelling struct {
	near []string
	// isOwnDir is set unless the directory may be a site's own.
	isOwnDir bool
}

func (m *model) judge(name string) (v spelling) {
	typed, least := schemaNameOf(name), far
	v.isOwnDir = typed.dir.letters == "" || slices.ContainsFunc(m.schemaNames, func(valid schemaName) bool {
		return typed.dir.distanceTo(valid.dir) < guess
	})
	for _, valid := range m.schemaNames {
		distance := typed.distanceTo(valid, v.isOwnDir)
		if distance < least {
			v.near, least = nil, distance
		}
		if distance == least && distance < far {
			v.near = append(v.near, valid.whole)
		}
	}
	return v
}

// schemaName is "/DIR/KIND-1.yml".
type schemaName struct {
	whole     string
	dir, kind term
}

var versionAndExtension = regexp.MustCompile(`(?i)([-_.]?v?\d+)?(\.\w*)?\s*$`)

func schemaNameOf(name string) schemaName {
	dir, file := path.Split(strings.ReplaceAll(name, `\`, "/"))
	return schemaName{whole: name, dir: termOf(path.Base(dir)), kind: termOf(versionAndExtension.ReplaceAllString(file, ""))}
}

// distanceTo takes a kind in the wrong directory for a slip only if that is one of qfleet's.
// Any other may be a site's, with kinds of the same names.
func (n schemaName) distanceTo(valid schemaName, isOwnDir bool) int {
	dir, kind := n.dir.distanceTo(valid.dir), n.kind.distanceTo(valid.kind)
	switch edits, isNear := words.Edits(n.whole, valid.whole, 1); {
	case dir < guess && kind < guess:
		return dir + kind
	case isNear:
		return edits
	case dir == 0 && kind == guess, kind == 0 && isOwnDir:
		return guess
	}
	return far
}
