package panics_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/base/panics"
)

func explode() error { panic("boom") }

func TestCatchPassesOtherResultsOn(t *testing.T) {
	require.NoError(t, panics.Catch(func() error { return nil }))
	err := panics.Catch(func() error { return io.EOF })
	assert.Equal(t, io.EOF, err)
	assert.False(t, panics.Is(err))
}

func TestTheStackIsLoggedAndKeptOutOfTheMessage(t *testing.T) {
	err := fmt.Errorf("a.yml: %w", panics.Catch(explode))
	require.EqualError(t, err, "a.yml: qfleet has a bug: panic: boom")
	assert.True(t, panics.Is(err))

	var out strings.Builder
	log := slog.New(slog.NewTextHandler(&out, nil))
	panics.Log(log, io.EOF)
	panics.Log(log, nil)
	assert.Empty(t, out.String())
	panics.Log(log, err)
	assert.Contains(t, out.String(), "panics_test.explode")
}
