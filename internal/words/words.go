// Package words has small helpers for text that people read.
package words

import (
	"strconv"
	"strings"
	"unicode"
)

// Count gives "1 step" or "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Printable escapes control characters, so that text from a file or a server
// stays on its line and cannot steer a terminal.
func Printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
