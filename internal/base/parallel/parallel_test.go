package parallel_test

import (
	"context"
	"slices"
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

func TestComputeVisitsEachIndexOnceAndReportsAPanic(t *testing.T) {
	visits := make([]int, 100)
	assert.NoError(t, parallel.Compute(t.Context(), len(visits), func(i int) error {
		visits[i]++
		return nil
	}))
	assert.Equal(t, slices.Repeat([]int{1}, 100), visits)

	err := parallel.Compute(t.Context(), 3, func(i int) error {
		_ = 1 / i
		return nil
	})
	assert.True(t, panics.Is(err), err)
}
