package kube_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/kube"
)

// A kind string is refused by name, or is read with nothing lost but its version.
func FuzzParseKind(f *testing.F) {
	for _, seed := range []string{"Secret", "Route.route.openshift.io", "Job.batch/v1", "Job/v1", "Secret\r\n", "\ufeffSecret", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		kind, err := kube.ParseKind(text)
		if err != nil {
			require.ErrorContains(t, err, strconv.Quote(text))
			return
		}
		unversioned, _, _ := strings.Cut(text, "/")
		name, group, qualified := strings.Cut(unversioned, ".")
		require.Equal(t, kube.Kind{Name: name, Group: group, Qualified: qualified}, kind)
		require.Equal(t, unversioned, kind.String())
		again, err := kube.ParseKind(kind.String())
		require.NoError(t, err)
		require.Equal(t, kind, again)
	})
}
