package secrets

import (
	"strings"

	"qfleet/internal/compat/py"
)

// Decoy returns a secret with the same fields and other values. A text differs
// in its length and in every letter and digit, so that a part of it differs too.
func Decoy(fields *py.Dict) *py.Dict {
	decoy := py.NewDict()
	for key, value := range fields.All() {
		decoy.Set(key, decoyOf(value))
	}
	return decoy
}

func decoyOf(value any) any {
	switch v := value.(type) {
	case bool:
		return !v
	case int64:
		return v/2 + 1_234_567
	case *py.Dict:
		// Its keys are part of the value.
		decoy := py.NewDict()
		for key, inner := range v.All() {
			decoy.Set(decoyOf(key), decoyOf(inner))
		}
		return decoy
	case []any:
		decoy := make([]any, len(v))
		for i, item := range v {
			decoy[i] = decoyOf(item)
		}
		return decoy
	}
	return strings.Map(func(r rune) rune {
		switch r {
		case 'q', 'Q':
			return 'j'
		case '\n', ' ':
			return r
		}
		return 'q'
	}, py.Str(value)) + "z"
}
