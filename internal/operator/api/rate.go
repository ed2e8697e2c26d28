package api

import (
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// Calls a second, in each process. Twice as many may come at once.
const (
	operatorRate = 500
	metricsRate  = 50
	triggerRate  = 50
)

// share is a rate of calls that some routes have between them.
type share struct{ *rate.Limiter }

func newShare(perSecond int) share { return share{rate.NewLimiter(rate.Limit(perSecond), 2*perSecond)} }

// limit refuses the calls that are beyond the share.
func (s share) limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.Allow() {
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, "%s: more than %v requests a second; try again in a second", r.URL.Path, s.Limit())
			return
		}
		next.ServeHTTP(w, r)
	})
}

// merge turns the triggers that are beyond the share into one that comes after
// them all. To refuse one could lose a bundle, as GitHub does not call again.
func (s share) merge(trigger func()) func() {
	var pending atomic.Bool
	return func() {
		if s.Allow() {
			trigger()
		} else if pending.CompareAndSwap(false, true) {
			time.AfterFunc(s.Reserve().Delay(), func() {
				pending.Store(false)
				trigger()
			})
		}
	}
}
