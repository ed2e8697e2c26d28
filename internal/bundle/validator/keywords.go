package validator

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"qfleet/internal/base/words"
)

// describe puts a failed keyword of s into words.
func describe(failed jsonschema.ErrorKind, s *jsonschema.Schema) string {
	switch k := failed.(type) {
	case *kind.Pattern:
		verdict := "does not match"
		if p, ok := s.Pattern.(*pattern); ok && p.givesUpOn(k.Got) {
			verdict = "takes too long to match"
		}
		return fmt.Sprintf("%s %s the pattern %s", words.Quote(k.Got), verdict, bounded(k.Want))
	case *kind.MinLength:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "character"), k.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "character"), k.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "item"), k.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "item"), k.Got)
	case *kind.MinProperties:
		return fmt.Sprintf("must have at least %s, but has %d", words.Count(k.Want, "field"), k.Got)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have at most %s, but has %d", words.Count(k.Want, "field"), k.Got)
	case *kind.AdditionalItems:
		return fmt.Sprintf("has %s too many", words.Count(k.Count, "item"))
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.Contains:
		if values := valuesOf(s.Contains); len(values) > 0 {
			return "must have the item " + strings.Join(values, " or ")
		}
		return "lacks an item that the schema asks for"
	case *kind.Not:
		return describeNot(s)
	case *kind.FalseSchema:
		return "is not allowed here"
	case *kind.Format:
		return "is not a valid regular expression: " + words.Shorten(k.Err.Error(), longestList)
	case *kind.RefCycle:
		return "cannot be checked: its schema refers to itself without end"
	}
	return "does not satisfy " + strings.Join(failed.KeywordPath(), ".") + " of its schema"
}

func describeNot(s *jsonschema.Schema) string {
	if s.Title == gapTitle {
		return "cannot be checked: " + s.Description
	}
	forbidden := dereference(s.Not)
	switch keys := slices.Concat(forbidden.Required, keysOf(forbidden)); {
	case len(keys) > 0:
		slices.Sort(keys)
		return "the schema forbids this use of " + listed(slices.Compact(keys))
	case forbidden.Pattern != nil:
		return "must not match the pattern " + bounded(forbidden.Pattern.String())
	case len(valuesOf(forbidden)) > 0:
		return "must not be one of " + listed(valuesOf(forbidden))
	}
	return "is not allowed here"
}

func decimal(n *big.Rat) string {
	f, _ := n.Float64()
	return strconv.FormatFloat(f, 'f', -1, 64)
}
