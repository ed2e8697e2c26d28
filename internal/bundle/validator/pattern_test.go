package validator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The results are those of Python's re.search.
func TestPatternsArePythons(t *testing.T) {
	for _, tt := range []struct {
		pattern, text string
		matches       bool
	}{
		{`b`, "abc", true},
		{`^a$`, "a\n", true},
		{`^a\Z`, "a\n", false},
		{`^a\\Z`, `a\Z`, true},
		{`^\d$`, "٣", true},
		{`(?i)^select(?!\s+into)`, "SELECT INTO", false},
		{`(?<!/)$`, "a/", false},
		{`^(?P<quote>['"]).*(?P=quote)$`, `"a"`, true},
		{`^(?P<quote>['"]).*(?P=quote)$`, `"a'`, false},
		{`^a{,2}$`, "aa", true},
		{`^a{,2}$`, "aaa", false},
		{`^[{,2}]+$`, "0", false},
		{`^[a-z0-9-_]+$`, "a-_", true},
		{`^[a-z0-9-_]+$`, "A", false},
		{`^[a-z-[b]+$`, "[-b", true},
		{`^[]a]+$`, "]a", true},
		{`^\_\<[\_]\/$`, "_<_/", true},
		{`^(?:--.*\n|[^;])*;$`, strings.Repeat("select ", 20_000) + ";", true},
	} {
		p, err := compilePattern(tt.pattern)
		require.NoError(t, err, tt.pattern)
		assert.Equal(t, tt.matches, p.MatchString(tt.text), tt.pattern)
	}
}
