// Package watchdog tells whether a process is stuck.
package watchdog

import (
	"fmt"
	"sync"
	"time"
)

// Watchdog knows the activities under way. The zero value is ready for use.
type Watchdog struct {
	mu     sync.Mutex
	active map[*activity]struct{}
}

type activity struct {
	what  string
	start time.Time
	limit time.Duration
}

// Watch notes an activity that its own timeouts must end well within limit.
func (w *Watchdog) Watch(what string, limit time.Duration) (done func()) {
	a := &activity{what: what, start: time.Now(), limit: limit}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.active == nil {
		w.active = map[*activity]struct{}{}
	}
	w.active[a] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.active, a)
	}
}

// Check fails if an activity is past its limit.
func (w *Watchdog) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for a := range w.active {
		if took := time.Since(a.start); took > a.limit {
			return fmt.Errorf("stuck: %s has taken %s", a.what, took.Round(time.Second))
		}
	}
	return nil
}
