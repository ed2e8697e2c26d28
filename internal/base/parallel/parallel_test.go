package parallel_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/base/panics"
	"qfleet/internal/base/parallel"
)

func TestAPanicIsTheCallersError(t *testing.T) {
	err := parallel.Each(t.Context(), []int{1, 0, 2}, func(_ context.Context, n int) error {
		_ = 1 / n
		return nil
	})
	assert.True(t, panics.Is(err), err)
}
