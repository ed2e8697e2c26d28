package secrets

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"unicode/utf8"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

// Python's decoder skips these.
var notBase64 = regexp.MustCompile(`[^A-Za-z0-9+/=]`)

// Field returns the field that ref names, decoded if its format is base64. A
// value that is not text is printed as Python would. A Mask that knows the
// secret does not know the decoded text.
func Field(fields *py.Dict, ref spec.SecretRef) (string, error) {
	value, _ := fields.Get(ref.Field)
	if value == nil {
		return "", fmt.Errorf("secret %s has no value in its field %s", ref.Path, ref.Field)
	}
	if ref.Format != "base64" {
		return py.Str(value), nil
	}
	text, ok := value.(string)
	decoded, err := base64.StdEncoding.DecodeString(notBase64.ReplaceAllString(text, ""))
	if !ok || err != nil || !utf8.Valid(decoded) {
		return "", fmt.Errorf("secret %s: its field %s is not the base64 of a UTF-8 text", ref.Path, ref.Field)
	}
	return string(decoded), nil
}
