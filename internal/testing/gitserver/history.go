package gitserver

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
)

// Import quickly adds commits to the branch "imported", and returns them, oldest first.
// files gives those that the nth changes.
func (r *Repo) Import(commits int, files func(n int) map[string]string) []string {
	var stream bytes.Buffer
	for n := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/imported\ncommitter %s <tester@example.com> %d +0000\ndata 6\nChange\n", Author, 1_700_000_000+n)
		for name, text := range files(n) {
			fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text)
		}
	}
	command := r.Command("fast-import", "--quiet")
	command.Stdin = &stream
	output, err := command.CombinedOutput()
	require.NoError(r.t, err, "%s", output)
	return strings.Fields(r.Git("rev-list", "--reverse", "imported"))
}
