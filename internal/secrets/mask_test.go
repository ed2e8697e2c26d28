package secrets

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
)

func TestMaskHidesEverySpelling(t *testing.T) {
	const value = `p"ss wörd<long>`
	var mask Mask
	mask.Add(py.DictOf("password", value, "nested", []any{int64(123456789)}, "user", "web"))
	for _, text := range []string{value, fmt.Sprintf("%q", value), url.QueryEscape(value), "123456789"} {
		assert.Regexp(t, `^a "?\(hidden\)"? b$`, mask.Hide("a "+text+" b"))
	}
	for _, prefix := range []string{"", "x", "xy"} {
		assert.Contains(t, mask.Hide(base64.StdEncoding.EncodeToString([]byte(prefix+value+"tail"))), words.Hidden)
	}
	assert.Equal(t, "namespace web", mask.Hide("namespace web"))
}
