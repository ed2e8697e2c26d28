package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/spec"
	"qfleet/messages"
)

// Outcome is the short answer about a commit.
type Outcome string

// The outcomes. Each can still change, as a verdict is never stored.
const (
	Unseen   Outcome = "unseen"   // no bundle of the commit has come
	Applying Outcome = "applying" // workers are at it
	Blocked  Outcome = "blocked"  // all that is left is paused or quarantined
	Failed   Outcome = "failed"   // all has settled, and something is dead or unreadable
	Applied  Outcome = "applied"
)

// A verdict lists no more steps than this.
const mostBehind = 100

// Verdict says how far a commit has come.
type Verdict struct {
	Commit  string  `json:"commit"`
	Outcome Outcome `json:"outcome"`
	// Via is the later commit whose bundle brought this one's changes.
	Via string `json:"via,omitempty"`
	// Targets counts those that the commit touched, and Done those that are at it or newer.
	Targets int `json:"targets"`
	Done    int `json:"done"`
	// Behind lists the first of BehindTotal steps that are not, worst first.
	Behind      []Step         `json:"behind"`
	BehindTotal int            `json:"behindTotal"`
	Problems    []spec.Problem `json:"problems"`
	// SourceError is why the source's bundle was not accepted.
	SourceError string `json:"sourceError,omitempty"`
}

// Settled reports whether waiting is pointless unless a person acts, or a cluster comes back.
func (v *Verdict) Settled() bool { return v.Outcome != Unseen && v.Outcome != Applying }

// Verdict judges a commit, which may be abbreviated. With its time, it is also
// found if a newer bundle overtook it unseen.
func (f *Fleet) Verdict(ctx context.Context, commit string, committed time.Time) (*Verdict, error) {
	v := &Verdict{Commit: commit, Outcome: Unseen, Behind: []Step{}, Problems: []spec.Problem{}}
	return v, f.mirror.Read(ctx, func(c *messages.Contents) {
		bundles := bundlesOf(c, commit, committed)
		switch {
		case len(bundles) > 0:
			v.judge(c, bundles)
		case sameCommit(c.Source.Refused, commit):
			v.Outcome, v.SourceError = Failed, c.Source.Error
		default:
			v.SourceError = c.Source.Error
		}
	})
}

func sameCommit(full, given string) bool {
	return full == given || len(given) >= 4 && strings.HasPrefix(full, strings.ToLower(given))
}

// bundlesOf returns the run of bundles that brought a commit's changes.
func bundlesOf(c *messages.Contents, commit string, committed time.Time) []messages.Bundle {
	all := slices.DeleteFunc(slices.Collect(maps.Values(c.Past)), func(b messages.Bundle) bool { return b.Number >= c.Bundle.Number })
	all = append(all, c.Bundle)
	slices.SortFunc(all, func(a, b messages.Bundle) int { return cmp.Compare(a.Number, b.Number) })
	is := func(b messages.Bundle) bool { return sameCommit(b.Commit, commit) }

	last := len(all) - 1
	for last >= 0 && !is(all[last]) {
		last--
	}
	first := last
	for first > 0 && is(all[first-1]) { // One commit can be bundled again.
		first--
	}
	if last < 0 {
		if i := slices.IndexFunc(c.Source.Older, func(o spec.Origin) bool { return sameCommit(o.Commit, commit) }); i >= 0 {
			committed = c.Source.Older[i].Time
		}
		// At an equal time, the other bundle may be of the commit before.
		if first = slices.IndexFunc(all, func(b messages.Bundle) bool { return b.Time.After(committed) }); committed.IsZero() || first < 0 {
			return nil
		}
		last = first
	}
	// What a producer did not live to store came with the next bundle.
	for !all[last].Stored && last < len(all)-1 {
		last++
	}
	return all[first : last+1]
}

func (v *Verdict) judge(c *messages.Contents, bundles []messages.Bundle) {
	first, last := bundles[0], bundles[len(bundles)-1]
	if sameCommit(first.Commit, v.Commit) {
		v.Commit = first.Commit
	}
	if last.Commit != v.Commit {
		v.Via = last.Commit
	}
	for _, problem := range c.Bundle.Problems {
		if slices.ContainsFunc(last.Problems, func(p spec.Problem) bool { return p.File == problem.File }) {
			v.Problems = append(v.Problems, problem)
		}
	}

	moving, failed := !last.Stored, len(v.Problems) > 0
	var behind []step
	for _, s := range c.Specs {
		touched, before, stuck := false, len(behind), false
		for found := range stepsOf(c, s) {
			phase, needed := found.phase(), found.part.ChangedBy(first.Number, last.Number)
			if touched = touched || needed > 0; found.applied < needed {
				behind = append(behind, found)
				failed = failed || phase == messages.Dead
				// What waits behind a step that is stuck, or for a broken file, waits for a person.
				hopeful := phase == messages.Waiting && !stuck && len(found.part.Doubts) == 0
				moving = moving || hopeful || phase == messages.Pending || phase == messages.Retrying
			}
			stuck = stuck || phase == messages.Dead || phase == Paused
		}
		if touched {
			v.Targets++
			if len(behind) == before {
				v.Done++
			}
		}
	}
	switch {
	case moving:
		v.Outcome = Applying
	case failed:
		v.Outcome = Failed
	case len(behind) > 0:
		v.Outcome = Blocked
	default:
		v.Outcome = Applied
	}

	slices.SortStableFunc(behind, func(a, b step) int {
		return cmp.Or(slices.Index(Phases, b.phase())-slices.Index(Phases, a.phase()), a.target.Compare(b.target))
	})
	v.BehindTotal = len(behind)
	for _, s := range behind[:min(len(behind), mostBehind)] {
		v.Behind = append(v.Behind, s.describe())
	}
}
