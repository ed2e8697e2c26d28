package builtin

import (
	"slices"
	"strings"
	"unicode"

	"qfleet/internal/base/words"
)

// vocabulary is the names that are valid in one place.
type vocabulary struct {
	names []string
	terms []term
}

// term is a name without what people spell in several ways: case, separators and plurals.
type term struct {
	words []string
	// joined has the words in the singular, and letters has them as they are.
	joined, letters string
}

// longestName is in bytes. Nothing longer is a slip for a valid name.
const longestName = 100

func newVocabulary(names []string) *vocabulary {
	v := &vocabulary{names: names}
	for _, name := range names {
		v.terms = append(v.terms, termOf(name))
	}
	return v
}

func (v *vocabulary) String() string { return strings.Join(v.names, ", ") }

func (v *vocabulary) has(name string) bool { return slices.Contains(v.names, name) }

// near returns the names that are nearest to a slip, if any is near. What is only a guess,
// as it is two edits away or has a word left out, is returned if mayGuess allows it. That may be nil.
func (v *vocabulary) near(slip string, mayGuess func(name string) bool) (nearest []string) {
	if len(slip) > longestName {
		return nil
	}
	typed, least := termOf(slip), far
	for i, name := range v.names {
		distance := typed.distanceTo(v.terms[i])
		if distance > 1 && distance < far && (mayGuess == nil || !mayGuess(name)) {
			continue
		}
		if distance < least {
			nearest, least = nil, distance
		}
		if distance == least && distance < far {
			nearest = append(nearest, name)
		}
	}
	return nearest
}

// Distances above those that count edits.
const (
	guess = 10
	far   = 11
)

func (t term) distanceTo(valid term) int {
	limit := allowedEdits(max(len(t.letters), len(valid.letters)))
	edits, isNear := words.Edits(t.letters, valid.letters, limit)
	if singular, ok := words.Edits(t.joined, valid.joined, limit); ok && (!isNear || singular < edits) {
		return singular
	}
	switch {
	case isNear:
		return edits
	case slices.Contains(synonyms[t.joined], valid.joined), t.isPartOf(valid):
		return guess
	}
	return far
}

// allowedEdits is small for a short name, as most short words are close to each other.
func allowedEdits(letters int) int {
	switch {
	case letters <= 2:
		return 0
	case letters <= 6:
		return 1
	}
	return 2
}

// isPartOf reports whether t has the words of valid in any order, or all but one of them.
// A short word, such as "url", is part of too many names.
func (t term) isPartOf(valid term) bool {
	const shortest = 8
	lacking := len(valid.words) - len(t.words)
	if lacking < 0 || lacking > 1 || len(t.letters) < shortest {
		return false
	}
	return !slices.ContainsFunc(t.words, func(word string) bool { return !slices.Contains(valid.words, word) })
}

func termOf(name string) term {
	t := term{words: splitWords(name)}
	t.letters = strings.Join(t.words, "")
	for i, word := range t.words {
		t.words[i] = singular(word)
	}
	t.joined = strings.Join(t.words, "")
	return t
}

// splitWords reads camelCase, snake_case and kebab-case, and gives lower case.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		isInWord := unicode.IsLetter(r) || unicode.IsDigit(r)
		if !isInWord || (unicode.IsUpper(r) && unicode.IsLower(previous)) {
			spaced.WriteByte(' ')
		}
		if isInWord {
			spaced.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return strings.Fields(spaced.String())
}

func singular(word string) string {
	if stem, ok := strings.CutSuffix(word, "ies"); ok {
		return stem + "y"
	}
	if strings.HasSuffix(word, "ss") {
		return word
	}
	return strings.TrimSuffix(word, "s")
}

// synonyms has what people write for a name, both as the joined of their terms.
var synonyms = map[string][]string{
	"deletion":      {"delete"},
	"env":           {"environment"},
	"expire":        {"expirationdate"},
	"expiry":        {"expirationdate"},
	"expirydate":    {"expirationdate"},
	"key":           {"field"},
	"limit":         {"limitrange"},
	"mem":           {"memory"},
	"param":         {"parameter"},
	"resourcequota": {"quota"},
	"server":        {"serverurl"},
	"token":         {"automationtoken"},
	"value":         {"variable"},
	"var":           {"variable"},
}
