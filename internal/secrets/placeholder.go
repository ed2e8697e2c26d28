package secrets

import (
	"strings"

	"qfleet/internal/compat/py"
)

// Placeholder returns a secret with the same fields and other values. A text differs
// in its length and in every letter and digit, so that a part of it differs too.
func Placeholder(fields *py.Dict) *py.Dict {
	madeUp := py.NewDict()
	for key, value := range fields.All() {
		madeUp.Set(key, placeholderOf(value))
	}
	return madeUp
}

func placeholderOf(value any) any {
	switch v := value.(type) {
	case bool:
		return !v
	case int64:
		return v/2 + 1_234_567
	case *py.Dict:
		// Its keys are part of the value.
		madeUp := py.NewDict()
		for key, inner := range v.All() {
			madeUp.Set(placeholderOf(key), placeholderOf(inner))
		}
		return madeUp
	case []any:
		madeUp := make([]any, len(v))
		for i, item := range v {
			madeUp[i] = placeholderOf(item)
		}
		return madeUp
	}
	return PlaceholderText(py.Str(value))
}

// PlaceholderText is Placeholder for one text.
func PlaceholderText(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case 'q', 'Q':
			return 'j'
		case '\n', ' ':
			return r
		}
		return 'q'
	}, text) + "z"
}
