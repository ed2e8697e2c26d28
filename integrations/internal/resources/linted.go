package resources

import (
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/kube/lint"
)

// lintedTexts spares the parsing of a manifest that many namespaces have.
type lintedTexts struct {
	known *lru.Cache[lintedText, *lint.Manifest]
}

// lintedText has all that the result depends on.
type lintedText struct {
	sum                         [sha256.Size]byte
	guessed, json, alertmanager bool
	alertmanagerKey             string
}

func newLintedTexts() *lintedTexts {
	known, _ := lru.New[lintedText, *lint.Manifest](1 << 16) // The size is valid.
	return &lintedTexts{known: known}
}

// lint returns a result that must not be changed.
func (t *lintedTexts) lint(text string, e entry, guessed bool) *lint.Manifest {
	key := lintedText{
		sum: sha256.Sum256([]byte(text)), guessed: guessed, json: queries.Value(e.ValidateJSON),
		alertmanager: queries.Value(e.ValidateAlertmanager), alertmanagerKey: queries.Value(e.AlertmanagerConfigKey),
	}
	found, known := t.known.Get(key)
	if !known {
		found = lint.Text(text, lint.Options{Guessed: guessed, More: e.checkContent})
		t.known.Add(key, found)
	}
	return found
}
