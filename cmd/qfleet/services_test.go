package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPanicStopsTheOtherServicesAndIsReported(t *testing.T) {
	running, ctx := newServices(t.Context())
	drained := false
	running.start(func() error {
		<-ctx.Done()
		drained = true
		return nil
	})
	running.start(func() error { panic("boom") })

	var stderr strings.Builder
	assert.Equal(t, exitPanic, reportFailure(t.Context(), running.wait(), &stderr))
	assert.True(t, drained)
	assert.Contains(t, stderr.String(), "qfleet: qfleet has a bug: panic: boom\n")
	assert.Contains(t, stderr.String(), "services_test.go")
}
