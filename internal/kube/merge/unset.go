package merge

import (
	"reflect"
	"slices"
)

// omits reports whether the server, sent want, serves nothing at p.
func (p place) omits(want any) bool {
	if want == nil {
		return true
	}
	// Operators rewrite the pod specs in their custom resources through Go types too.
	isEnvValue := p.parent == "env" && p.key == "value"
	if !p.zeroIsUnset() && !isEnvValue {
		return false
	}
	switch want := want.(type) {
	case []any:
		return len(want) == 0
	case map[string]any:
		for key, value := range want {
			if !p.member(key, nil).omits(value) {
				return false
			}
		}
		return true
	}
	return isZero(want)
}

// guessedPointers are the fields of guessed kinds whose zero value is kept and means something.
var guessedPointers = []string{
	"weight", "replicas", "revisionHistoryLimit", "maxSurge", "maxUnavailable",
	"successfulBuildsHistoryLimit", "failedBuildsHistoryLimit", "imageChange",
	"default", "minimum", "maximum", "additionalProperties", "status",
}

// zeroIsUnset reports whether the server cannot tell a zero value at p from
// none. That holds for a struct's field unless it is a pointer, and never for
// the entries of a map, such as labels.
func (p place) zeroIsUnset() bool {
	if p.storage == guessed {
		return p.structName != "" && !slices.Contains(guessedPointers, p.key)
	}
	return p.storage == typed && p.structName != "" && p.typ.Kind() != reflect.Pointer
}

// meansUnset reports whether want leaves the value at p to the server.
func (p place) meansUnset(want any) bool {
	return want == nil || isZero(want) && p.zeroIsUnset()
}
