package words

import (
	"fmt"
	"strconv"
	"strings"
)

// Shorten leaves out the middle of a text of more than limit bytes. An error's start
// names the place and its end the cause, so both stay.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head := strings.ToValidUTF8(text[:limit/2], "")
	tail := strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return fmt.Sprintf("%s[... %d bytes ...]%s", head, len(text)-len(head)-len(tail), tail)
}

// Quote puts a name or value from a file, of any length, into a message.
func Quote(text string) string { return strconv.Quote(Shorten(text, 200)) }
