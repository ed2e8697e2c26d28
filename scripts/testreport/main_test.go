package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShowsFailuresAndSkipsButNotPasses(t *testing.T) {
	const events = `{"Action":"build-output","Output":"b.go:1: undefined: x\n"}
{"Action":"output","Package":"p","Test":"TestPass","Output":"    a_test.go:1: chatter\n"}
{"Action":"pass","Package":"p","Test":"TestPass"}
{"Action":"output","Package":"p","Test":"TestSkip","Output":"    a_test.go:2: TestSkip cannot run: no etcd\n"}
{"Action":"output","Package":"p","Test":"TestSkip","Output":"--- SKIP: TestSkip (0.00s)\n"}
{"Action":"skip","Package":"p","Test":"TestSkip"}
{"Action":"output","Package":"p","Test":"TestFail","Output":"=== RUN   TestFail\n"}
{"Action":"output","Package":"p","Test":"TestFail","Output":"--- FAIL: TestFail (0.00s)\n"}
{"Action":"fail","Package":"p","Test":"TestFail"}
{"Action":"output","Package":"p","Test":"TestHang","Output":"panic: test timed out\n"}
{"Action":"output","Package":"p","Output":"FAIL p\n"}
{"Action":"fail","Package":"p"}
not JSON
`
	var out strings.Builder
	require.NoError(t, summarise(strings.NewReader(events), &out))
	assert.Equal(t, `b.go:1: undefined: x
--- FAIL: TestFail (0.00s)
panic: test timed out
FAIL p
not JSON

Skipped:
  p TestSkip: no etcd

1 passed, 1 failed, 1 skipped
`, out.String())
}
