package producer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"qfleet/internal/base/panics"
	"qfleet/messages"
)

var (
	errOtherLeader = errors.New("another producer leads")
	errWiped       = errors.New("the queue has lost its contents; it is rebuilt once the workers' leases have run out")
)

// asLeader waits for the lead, and calls lead with a context that ends when the
// lead can no longer be counted on.
func (p *Producer) asLeader(ctx context.Context, lead func(context.Context) error) error {
	term := p.cfg.Lease / 3
	elected, err := p.campaign(ctx, term)
	if err != nil {
		return err
	}
	leading, resign := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() { p.keepLead(leading, resign, elected, term) })
	err = panics.Catch(func() error { return lead(leading) })
	resign(nil)
	renewing.Wait()

	// A term of zero lets the next producer take over at once.
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = p.renew(farewell, 0) // Failing that, it waits out the term.
	return err
}

// keepLead renews the lead until ctx ends, and resigns if it is lost or may be.
func (p *Producer) keepLead(ctx context.Context, resign context.CancelCauseFunc, elected time.Time, term time.Duration) {
	safeFor := term * 2 / 3 // The last third is for differences between clocks.
	expiry := time.AfterFunc(time.Until(elected.Add(safeFor)), func() {
		if !p.cfg.Sole {
			resign(errors.New("could not renew the lead in time"))
		}
	})
	defer expiry.Stop()
	ticks := time.Tick(term / 5)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		sent := time.Now()
		err := panics.Catch(func() error { return p.renew(ctx, term) })
		panics.Log(p.cfg.Log, err)
		switch {
		case err == nil:
			expiry.Reset(time.Until(sent.Add(safeFor)))
		case errors.Is(err, errOtherLeader):
			resign(err)
		}
	}
}

func (p *Producer) renew(ctx context.Context, term time.Duration) error {
	leader, err := p.cfg.Queue.Leader(ctx)
	if err != nil {
		return err
	}
	if leader.ID != p.id {
		return errOtherLeader
	}
	leader.Term = term
	return p.cfg.Queue.PutLeader(ctx, leader)
}

// campaign returns when the lead is ours, with the time at which its term began.
func (p *Producer) campaign(ctx context.Context, term time.Duration) (time.Time, error) {
	var logged string // The last reason for standing by.
	for {
		sent := time.Now()
		err := p.tryToLead(ctx, term)
		if err == nil {
			p.knewStore = true
			if logged != "" {
				p.cfg.Log.Info("leading")
			}
			return sent, nil
		}
		if errors.Is(err, errOtherLeader) {
			p.markReady()
		}
		worthLogging := ctx.Err() == nil && !errors.Is(err, messages.ErrConflict)
		if worthLogging && err.Error() != logged {
			logged = err.Error()
			p.cfg.Log.Info("standing by", "reason", logged)
		}
		select {
		case <-ctx.Done():
			return sent, context.Cause(ctx)
		case <-time.After(min(term/10, time.Second)):
		}
	}
}

func (p *Producer) tryToLead(ctx context.Context, term time.Duration) error {
	leader, err := p.cfg.Queue.Leader(ctx)
	if err != nil {
		// The store may have been wiped. All of it can be rebuilt from the bundle.
		return errors.Join(err, p.cfg.Queue.Ensure(ctx))
	}
	if p.awaitsOldLeases(leader) {
		return errWiped
	}
	if leader.Alive(time.Now()) && leader.ID != p.id && !p.cfg.Sole {
		return fmt.Errorf("%w: %s", errOtherLeader, leader.ID)
	}
	return p.cfg.Queue.PutLeader(ctx, messages.Leader{ID: p.id, Term: term, Revision: leader.Revision})
}

// awaitsOldLeases reports whether the store was wiped so lately that a worker may
// still act on a spec from before, and prune what a newer one wants.
func (p *Producer) awaitsOldLeases(leader messages.Leader) bool {
	if leader.Revision != 0 {
		p.knewStore = true
		p.wiped = time.Time{}
	} else if p.knewStore && p.wiped.IsZero() {
		p.wiped = time.Now()
	}
	return time.Since(p.wiped) < p.cfg.Lease
}
