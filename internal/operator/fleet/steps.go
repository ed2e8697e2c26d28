package fleet

import (
	"cmp"
	"context"
	"math"
	"slices"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/messages"
)

// StepQuery picks steps.
type StepQuery struct {
	spec.Selector
	// Phases, if any, are the only ones wanted.
	Phases []messages.Phase
	// Discarded includes dead letters that were discarded.
	Discarded bool
	// Planned keeps only the steps for which a dry run would have written.
	Planned bool
	// Noted keeps only the steps that have a warning.
	Noted bool
	// Holding keeps only the steps whose deletions are held, and HeldBy those held for that commit.
	Holding bool
	HeldBy  string
	// Cause keeps only the failures with that cause.
	Cause string
}

func (q StepQuery) match(e status.Entry) bool {
	state := e.State
	switch {
	case len(q.Phases) > 0 && !slices.Contains(q.Phases, e.Phase),
		state.Discarded && !q.Discarded,
		q.Planned && len(state.Planned) == 0,
		q.Noted && len(state.Notes) == 0,
		q.Holding && state.Hold == nil,
		q.HeldBy != "" && !isHeldBy(state.Hold, q.HeldBy):
		return false
	}
	return q.Cause == "" || e.Describe().Cause == q.Cause
}

func isHeldBy(hold *messages.Hold, commit string) bool { return hold != nil && hold.Commit == commit }

// Steps lists, in order of ID, up to limit steps that come after the given one.
func (f *Fleet) Steps(ctx context.Context, query StepQuery, after string, limit int) (Page[Step], error) {
	type listed struct {
		id string
		status.Entry
	}
	page := Page[Step]{Items: []Step{}}
	err := f.read(ctx, func(v status.View) error {
		commit, err := v.Resolve(query.HeldBy)
		if err != nil {
			return err
		}
		query.HeldBy = cmp.Or(commit, query.HeldBy)
		var rest []listed
		for e := range v.Selected(query.Selector) {
			if !query.match(e) {
				continue
			}
			page.Total++
			if id := e.Target.String() + " " + e.Part.Step(); id > after {
				rest = append(rest, listed{id, e})
			}
		}
		slices.SortFunc(rest, func(a, b listed) int { return cmp.Compare(a.id, b.id) })
		if len(rest) > limit {
			rest = rest[:limit]
			page.Next = rest[limit-1].id
		}
		for _, e := range rest {
			page.Items = append(page.Items, e.Describe())
		}
		return nil
	})
	return page, err
}

// Cause is the dead letters that differ only in where they happened.
type Cause struct {
	Cause string `json:"cause"`
	Text  string `json:"text"`
	Count int    `json:"count"`
	// First has some of them.
	First []Step `json:"first"`
}

const lettersOfACause = 5

// Causes lists up to limit causes of dead letters, the commonest first.
func (f *Fleet) Causes(ctx context.Context, limit int) (Page[Cause], error) {
	letters, err := f.Steps(ctx, StepQuery{Phases: []messages.Phase{messages.Dead}}, "", math.MaxInt)
	causes, index := []Cause{}, map[string]int{}
	for _, letter := range letters.Items {
		i, known := index[letter.Cause]
		if !known {
			i = len(causes)
			index[letter.Cause] = i
			causes = append(causes, Cause{Cause: letter.Cause, Text: letter.CauseText})
		}
		causes[i].Count++
		if causes[i].Count <= lettersOfACause {
			causes[i].First = append(causes[i].First, letter)
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return b.Count - a.Count })
	return Page[Cause]{Items: causes[:min(limit, len(causes))], Total: len(causes)}, err
}
