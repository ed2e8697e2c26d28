package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Ledger is what has been deleted in one bundle's name.
type Ledger struct {
	Bundle uint64 `json:"bundle"`
	Commit string `json:"commit"`
	// Objects and Critical are the reservations: the deletions that may go ahead. One is never
	// given back, so a deletion that failed can be retried, and still counts.
	Objects  []string `json:"objects,omitempty"`
	Critical []string `json:"critical,omitempty"`
	// Foreseen is set if the specs alone showed too many critical deletions. All of them
	// are then held, and not only those past the limit.
	Foreseen bool `json:"foreseen,omitempty"`
	// Approved lifts the limits. By is who did.
	Approved bool   `json:"approved,omitempty"`
	By       string `json:"by,omitempty"`
	// Covers is the newest bundle at the time of the approval. A step that a later bundle has
	// changed is charged to that one. Zero until approved.
	Covers uint64 `json:"covers,omitempty"`
}

const ledgerKeys = "ledger."

func ledgerKey(bundle uint64) string { return fmt.Sprint(ledgerKeys, bundle) }

// Ledger reads a bundle's ledger. One that has not been written has only its number.
func (q *Queue) Ledger(ctx context.Context, bundle uint64) (Ledger, error) {
	l, _, err := read[Ledger](ctx, q.meta, ledgerKey(bundle))
	l.Bundle = bundle
	return l, err
}

// ChangeLedger stores what change makes of a ledger, if it reports a change. It may call it again.
func (q *Queue) ChangeLedger(ctx context.Context, bundle uint64, change func(*Ledger) bool) (Ledger, error) {
	for {
		l, revision, err := read[Ledger](ctx, q.meta, ledgerKey(bundle))
		if err != nil {
			return l, err
		}
		l.Bundle = bundle
		isNew := revision == 0
		if isNew {
			if l.Commit, err = q.commitOf(ctx, bundle); err != nil {
				return l, err
			}
		}
		if changed := change(&l); !changed && !isNew {
			return l, nil
		}
		_, err = write(ctx, q.meta, ledgerKey(bundle), l, revision)
		if !errors.Is(err, ErrConflict) {
			return l, err
		}
	}
}

// commitOf names a bundle that is no longer remembered by its number, so that it can still be approved.
func (q *Queue) commitOf(ctx context.Context, number uint64) (string, error) {
	b, err := q.Bundle(ctx)
	if err == nil && b.Number != number {
		b, _, err = read[Bundle](ctx, q.meta, pastKey(number))
	}
	return cmp.Or(b.Commit, fmt.Sprint("bundle-", number)), err
}

// ForgetLedgers removes those of the bundles that keep does not pick.
func (q *Queue) ForgetLedgers(ctx context.Context, keep func(bundle uint64) bool) error {
	return q.meta.each(ctx, ledgerKeys+"*", func(entry jetstream.KeyValueEntry) error {
		if bundle, err := strconv.ParseUint(strings.TrimPrefix(entry.Key(), ledgerKeys), 10, 64); err == nil && !keep(bundle) {
			return q.meta.remove(ctx, entry.Key(), entry.Revision())
		}
		return nil
	}, jetstream.MetaOnly())
}

// Releases reports whether a hold, which may be nil, has been approved since.
func (c *Records) Releases(hold *Hold) bool {
	return hold != nil && c.ledgers[ledgerKey(hold.Bundle)].Approved
}

// Hold is the deletions of one step that wait for a commit's approval.
type Hold struct {
	Bundle uint64 `json:"bundle"`
	Commit string `json:"commit"`
	Count  int    `json:"count"`
	// Critical says that they are of things that keep data or provide capacity.
	Critical bool `json:"critical,omitempty"`
	// First names some of them, as KIND/NAME.
	First []string `json:"first"`
}
