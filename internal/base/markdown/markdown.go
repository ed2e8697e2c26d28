// Package markdown writes users' text into comments on merge requests.
package markdown

import (
	"fmt"
	"strings"
)

// CommentLimit is in bytes, so it holds however characters are counted. GitHub takes 65,536.
const CommentLimit = 65_000

// Fence returns a block of code, or "" for no lines. No line can close the fence, which is
// longer than any run of backticks inside.
func Fence(language string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := strings.Join(lines, "\n")
	run, longest := 0, 2
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return fmt.Sprintf("\n%s%s\n%s\n%[1]s\n", strings.Repeat("`", longest+1), language, text)
}
