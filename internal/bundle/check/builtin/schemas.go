package builtin

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

// checkSchema examines a $schema that qfleet does not read.
func (w *walk) checkSchema(name string) {
	if w.model.siteSchemas[name] || len(name) > longestName {
		return
	}
	meant := w.model.nearSchemas(name)
	if meant == nil {
		return
	}
	message := fmt.Sprintf("unknown $schema %s; did you mean %s? qfleet reads: %s", words.Quote(name), quoted(meant), strings.Join(w.model.schemas, ", "))
	w.enterKey("$schema")
	w.keyFault(diagnostic.Diagnostic{Code: diagnostic.UnknownSchema, Subject: name, Meant: meant, Message: message})
	w.leave()
}

func (m *model) nearSchemas(name string) (nearest []string) {
	typed, least := schemaNameOf(name), far
	isOwnDir := typed.dir.letters == "" || slices.ContainsFunc(m.schemaNames, func(valid schemaName) bool {
		return typed.dir.distanceTo(valid.dir) < guess
	})
	for _, valid := range m.schemaNames {
		distance := typed.distanceTo(valid, isOwnDir)
		if distance < least {
			nearest, least = nil, distance
		}
		if distance == least && distance < far {
			nearest = append(nearest, valid.whole)
		}
	}
	return nearest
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
