package fault

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplitCountsErrorsAndNotLines(t *testing.T) {
	a, b, long := errors.New("a"), errors.New("b"), errors.New("one\ntwo")
	for _, c := range []struct {
		err  error
		want []string
	}{
		{nil, nil},
		{long, []string{"one\ntwo"}},
		{errors.Join(a, errors.Join(b, long)), []string{"a", "b", "one\ntwo"}},
		{Permanentf("file: %w", errors.Join(a, b)), []string{"file: a", "file: b"}},
		{fmt.Errorf("%w: %w", a, long), []string{"a: one\ntwo"}},
	} {
		var got []string
		for _, err := range Split(c.err) {
			got = append(got, err.Error())
		}
		assert.Equal(t, c.want, got)
	}
}
