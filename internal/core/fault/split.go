package fault

import (
	"errors"
	"fmt"
	"strings"
)

// Split returns the errors that are joined in err. What a wrapper says before a join, it
// says before each of them. An error that merely has several lines stays whole.
func Split(err error) []error {
	if err == nil {
		return nil
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		prefix, isSuffix := strings.CutSuffix(err.Error(), inner.Error())
		if members := joinedIn(inner); isSuffix && members != nil {
			return splitEach(prefix, members)
		}
	}
	return []error{err}
}

// joinedIn is nil for a sentence that wraps two errors.
func joinedIn(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return nil
	}
	return joined.Unwrap()
}

func splitEach(prefix string, members []error) (errs []error) {
	for _, member := range members {
		for _, one := range Split(member) {
			if prefix != "" {
				one = fmt.Errorf("%s%w", prefix, one)
			}
			errs = append(errs, one)
		}
	}
	return errs
}
