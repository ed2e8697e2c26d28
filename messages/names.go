package messages

import (
	"fmt"
	"strings"

	"qfleet/internal/core/spec"
)

// NATS allows 255 bytes in a consumer's name.
const longestToken = 160

// token spells any text so that it can be a subject token, a key and part of a
// consumer's name. Different texts give different tokens. After "_" it writes
// only hex digits or "z", which leaves other letters free for other meanings.
func token(text string) string {
	if text == "" {
		return "_"
	}
	var b strings.Builder
	for _, c := range []byte(text) {
		if c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-' {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "_%02x", c)
		}
	}
	if b.Len() > longestToken {
		return b.String()[:longestToken-64] + "_z" + spec.Sum([]byte(text))[:48]
	}
	return b.String()
}

// key is <shard>.<name>, the form that a target has in subjects and buckets.
func key(t spec.Target) string {
	name := token(t.Name)
	if t.Kind == spec.KindNamespace && t.Name == "" {
		name = "_n" // A lone "_" is the cluster itself.
	}
	return ShardOf(t).token() + "." + name
}
