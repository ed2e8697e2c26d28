package watchdog

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAnActivityPastItsLimitIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Watchdog
		done := w.Watch("a step", time.Minute)
		time.Sleep(time.Minute)
		require.NoError(t, w.Check())
		time.Sleep(time.Second)
		require.EqualError(t, w.Check(), "stuck: a step has taken 1m1s")
		done()
		require.NoError(t, w.Check())
	})
}
