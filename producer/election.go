package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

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
	claimed, err := p.campaign(ctx, term)
	if err != nil {
		return err
	}
	leading, resign := context.WithCancelCause(ctx)
	// A third of the term is left for differences between clocks.
	expiry := time.AfterFunc(time.Until(claimed.Add(term*2/3)), func() {
		if !p.cfg.Sole {
			resign(errors.New("could not renew the lead in time"))
		}
	})
	defer expiry.Stop()
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		for ticks := time.Tick(term / 5); ; {
			select {
			case <-leading.Done():
				return
			case <-ticks:
			}
			sent := time.Now()
			if err := p.renew(leading, term); err == nil {
				expiry.Reset(time.Until(sent.Add(term * 2 / 3)))
			} else if errors.Is(err, errOtherLeader) {
				resign(err)
			}
		}
	}()
	err = lead(leading)
	resign(nil)
	<-renewed

	// A term of zero lets the next producer take over at once.
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = p.renew(farewell, 0) // Failing that, it waits out the term.
	return err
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

// campaign returns when the lead is ours, with the time at which it was claimed.
func (p *Producer) campaign(ctx context.Context, term time.Duration) (time.Time, error) {
	var said string
	for {
		sent := time.Now()
		err := p.claim(ctx, term)
		if err == nil {
			if p.knewStore = true; said != "" {
				p.cfg.Log.Info("leading")
			}
			return sent, nil
		}
		if errors.Is(err, errOtherLeader) {
			p.markReady()
		}
		if ctx.Err() == nil && !errors.Is(err, messages.ErrConflict) && err.Error() != said {
			said = err.Error()
			p.cfg.Log.Info("standing by", "reason", said)
		}
		select {
		case <-ctx.Done():
			return sent, context.Cause(ctx)
		case <-time.After(min(term/10, time.Second)):
		}
	}
}

func (p *Producer) claim(ctx context.Context, term time.Duration) error {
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
		p.knewStore, p.wiped = true, time.Time{}
	} else if p.knewStore && p.wiped.IsZero() {
		p.wiped = time.Now()
	}
	return time.Since(p.wiped) < p.cfg.Lease
}
