package words

import (
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that word is most likely a slip for, or "" if none is
// close. Case is no difference. Of two that are as close, the earlier one wins.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, limit := "", allowedEdits(word)
	for _, candidate := range candidates {
		lengthDiffers := max(len(word)-len(candidate), len(candidate)-len(word))
		if lengthDiffers > limit {
			continue
		}
		if edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); edits <= limit {
			best, limit = candidate, edits-1
		}
	}
	return best
}

// allowedEdits is small for a short word, as most short words are close to each other.
func allowedEdits(word string) int {
	if utf8.RuneCountInString(word) <= 3 {
		return 1
	}
	return 2
}

// DidYouMean is `; did you mean "NEAREST"?`, to end a message; or "" if nothing is close.
func DidYouMean(word string, candidates []string) string {
	nearest := Nearest(word, candidates)
	if nearest == "" {
		return ""
	}
	return `; did you mean "` + nearest + `"?`
}
