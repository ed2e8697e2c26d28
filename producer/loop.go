package producer

import (
	"context"
	"sync"
	"time"
)

// lead does the leader's work until ctx ends. Its loop accepts bundles, one at a time.
// Sweeps and resyncs run beside it.
func (p *Producer) lead(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	l, stop, err := p.newLeader(ctx)
	if err != nil {
		return err
	}
	defer stop()
	backoff := &fetchBackoff{log: p.cfg.Log, sourceLags: p.cfg.Source.Replicated()}
	_, err = l.fetch(ctx, false)
	nothingToGoOnWith := isInputError(err) && l.bundle.Revision == 0
	if nothingToGoOnWith && !p.isReady() {
		return err
	}
	retry := backoff.after(ctx, true, err)

	p.leading.Store(true)
	defer p.leading.Store(false)
	acceptOlder, stopListening, err := p.listenForAcceptOlder(ctx)
	if err != nil {
		return err
	}
	defer stopListening()
	background.Go(func() {
		l.sweepAndLog(ctx, true)
		p.markReady()
		background.Go(func() { p.resyncPeriodically(ctx) })
		l.sweepPeriodically(ctx)
	})

	polls := time.Tick(p.cfg.PollInterval)
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case result := <-acceptOlder:
			_, err := l.fetch(ctx, true)
			result <- err
			continue
		case <-p.triggers:
			backoff.triggered()
		case <-polls:
		case <-retry:
		}
		found, err := l.fetch(ctx, false)
		retry = backoff.after(ctx, found, err)
	}
}

// listenForAcceptOlder delivers operators' requests to accept an older bundle. Each
// is a channel that takes the result.
func (p *Producer) listenForAcceptOlder(ctx context.Context) (_ <-chan chan error, stop func(), _ error) {
	requests := make(chan chan error)
	stop, err := p.cfg.Queue.OnAcceptOlder(func() error {
		result := make(chan error, 1)
		select {
		case requests <- result:
			return <-result
		case <-ctx.Done():
			return errOtherLeader
		}
	})
	return requests, stop, err
}

func (p *Producer) isReady() bool {
	select {
	case <-p.ready:
		return true
	default:
		return false
	}
}
