package words

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEdits(t *testing.T) {
	for _, test := range []struct {
		a, b string
		want int
	}{
		{"", "", 0}, {"name", "name", 0}, {"name", "naem", 1}, {"name", "names", 1}, {"name", "ame", 1}, {"name", "game", 1},
		{"name", "anem", 2}, {"", "ab", 2}, {"cluster", "clstr", 2}, {"role", "quota", 4},
	} {
		for limit := range 5 {
			for _, pair := range [][2]string{{test.a, test.b}, {test.b, test.a}} {
				edits, ok := Edits(pair[0], pair[1], limit)
				if assert.Equal(t, test.want <= limit, ok, "%q within %d", pair, limit); ok {
					assert.Equal(t, test.want, edits, "%q", pair)
				}
			}
		}
	}
}
