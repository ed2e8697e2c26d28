package executor

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// collecting has the garbage collected whenever a query looks whether it may go on.
type collecting struct{ context.Context }

func (c collecting) Err() error {
	runtime.GC()
	return c.Context.Err()
}

func TestALargeSharedFileIsDecodedOnceForAQuery(t *testing.T) {
	const fileSize, namespaces = 16 << 20, 5000
	files := []string{`"/c.yml":{CLUSTER,"name":"east","description":"` + strings.Repeat("x", fileSize) + `"}`}
	for i := range namespaces {
		files = append(files, fmt.Sprintf(`"/%d.yml":{NAMESPACE,"name":"a","cluster":{"$ref":"/c.yml"}}`, i))
	}
	b := bundleOf(t, strings.Join(files, ","))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	response, err := Execute(collecting{t.Context()}, b, Request{Query: "{ namespaces_v1 { name path cluster { name } } }"}, Options{})
	runtime.ReadMemStats(&after)

	require.NoError(t, err)
	assert.Equal(t, namespaces, strings.Count(string(response.Data), `"east"`))
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*fileSize))
}
