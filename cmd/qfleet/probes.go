package main

import (
	"errors"

	"qfleet/internal/operator/api"
	"qfleet/internal/operator/metrics"
	"qfleet/messages"
)

// probes makes a process ready once started is closed, if there is one, and while NATS is there.
func probes(q *messages.Queue, registry *metrics.Registry, started <-chan struct{}, checks ...func() error) api.Probes {
	return api.Probes{
		Metrics: registry.Handler(),
		Healthy: func() (err error) {
			if q.Closed() {
				err = errors.New("the connection to NATS is closed for good")
			}
			for _, check := range checks {
				err = errors.Join(err, check())
			}
			return err
		},
		Ready: func() error {
			switch {
			case started != nil && !isClosed(started):
				return errors.New("still reading the first bundle")
			case !q.Connected():
				return errors.New("not connected to NATS")
			}
			return nil
		},
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
