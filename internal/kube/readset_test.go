package kube_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/observed"
	"qfleet/internal/kube"
)

func TestATrailIsSoundOnlyIfEachObjectWasSeenInOneVersion(t *testing.T) {
	get := func(t *testing.T, v *kube.View) { _, _ = v.Get(t.Context(), secret) }
	reread := func(t *testing.T, v *kube.View) { _, _ = v.Reread(t.Context(), secret) }
	list := func(t *testing.T, v *kube.View) { _, _ = v.List(t.Context(), kube.Secrets, "web") }
	const broken = 0
	for name, c := range map[string]struct {
		first, second func(*testing.T, *kube.View)
		// version is what the server has for the second read, having had 1.
		version int32
		sound   bool
	}{
		"listed, then got from memory": {list, get, 2, true},
		"got, then listed":             {get, list, 1, true},
		"listed after an edit":         {get, list, 2, false},
		"reread after an edit":         {list, reread, 2, false},
		"failed list":                  {get, list, broken, false},
		"failed get":                   {list, reread, broken, false},
	} {
		t.Run(name, func(t *testing.T) {
			var version atomic.Int32
			version.Store(1)
			view := kube.NewView(serve(t, func(w http.ResponseWriter, r *http.Request) {
				object := fmt.Sprintf(`{"metadata": {"name": "a", "uid": "u", "resourceVersion": "%d"}}`, version.Load())
				switch {
				case version.Load() == broken:
					http.Error(w, "no", http.StatusForbidden)
				case strings.HasSuffix(r.URL.Path, "/a"):
					fmt.Fprint(w, object)
				default:
					fmt.Fprintf(w, `{"metadata": {}, "items": [%s]}`, object)
				}
			}))
			c.first(t, view)
			version.Store(c.version)
			c.second(t, view)
			var got observed.State
			require.Equal(t, c.sound, view.AddTrail(&got, false))
			if c.sound {
				whole := observed.Read{Source: observed.Source{Version: "v1", Plural: "secrets"}, Namespace: "web"}
				assert.Equal(t, observed.State{Reads: []observed.Read{whole}, Digest: observed.Of("a", "u", "1")}, got)
			}
		})
	}
}
