package validator

import (
	"cmp"
	"slices"
	"strings"

	"qfleet/internal/core/diagnostic"
)

// distinct sorts faults, and drops those that only repeat or follow from another. A value
// is often checked twice: by the properties beside a oneOf, and by those of its branch.
func distinct(faults []fault) []fault {
	slices.SortStableFunc(faults, func(a, b fault) int {
		// Of two that are the same, the one with fewer choices comes from the narrower schema.
		return cmp.Or(comparePaths(a.At, b.At), cmp.Compare(a.Code, b.Code), cmp.Compare(a.Subject, b.Subject),
			cmp.Compare(len(a.valid), len(b.valid)), cmp.Compare(a.Message, b.Message))
	})
	faults = slices.CompactFunc(faults, func(a, b fault) bool {
		return a.Code == b.Code && a.Subject == b.Subject && slices.Equal(a.At, b.At)
	})
	misspelt, mistyped, ofWrongFields := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, f := range faults {
		switch f.Code {
		case diagnostic.UnknownField:
			mapping := f.At[:len(f.At)-1]
			ofWrongFields[mapping.String()] = true
			for _, key := range f.Meant {
				misspelt[mapping.Key(key).String()] = true
			}
		case diagnostic.MissingField:
			ofWrongFields[f.At.String()] = true
		case diagnostic.WrongType:
			mistyped[f.At.String()] = true
		}
	}
	return slices.DeleteFunc(faults, func(f fault) bool {
		switch f.Code {
		case diagnostic.MissingField:
			keys := strings.Split(f.Subject, ", ") // See missingOneOf.
			return slices.ContainsFunc(keys, func(key string) bool { return misspelt[f.At.Key(key).String()] })
		case diagnostic.UnknownValue, diagnostic.Schema:
			return mistyped[f.At.String()] || (f.isAmbiguity && ofWrongFields[f.At.String()])
		}
		return false
	})
}

func comparePaths(a, b diagnostic.Path) int {
	return slices.CompareFunc(a, b, func(a, b diagnostic.Step) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index))
	})
}
