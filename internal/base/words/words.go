// Package words has small helpers for text that people read.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Hidden stands in for a value that may be secret.
const Hidden = "(hidden)"

// Count gives "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Printable escapes control and invisible characters, so that text from a file
// or a server stays on its line, in its order, and cannot steer a terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Some lists a few names, and counts the rest.
func Some(names []string) string {
	if len(names) <= 3 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:2], ", "), len(names)-2)
}
