package vault

import (
	"slices"
	"strings"
	"unicode"

	"qfleet/internal/core/fault"
)

// location is a secret's path. As for upstream, the first segment is the mount.
type location struct{ mount, rest string }

func (l location) v1() string { return l.mount + "/" + l.rest }
func (l location) v2() string { return l.mount + "/data/" + l.rest }

func locate(path string) (location, error) {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	hasDots := slices.Contains(segments, ".") || slices.Contains(segments, "..")
	if len(segments) < 2 || hasDots || strings.ContainsFunc(path, unicode.IsControl) {
		return location{}, fault.Permanentf("secret %q: a path is MOUNT/NAME, without . or .. or control characters", path)
	}
	// A template could otherwise read our own token.
	if segments[0] == "auth" || segments[0] == "sys" {
		return location{}, fault.Permanentf("secret %s: %s/ is Vault's own, and holds no secrets", path, segments[0])
	}
	return location{mount: segments[0], rest: strings.Join(segments[1:], "/")}, nil
}
