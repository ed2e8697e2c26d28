package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Outcome is the short answer about a commit.
type Outcome string

// The outcomes. Each can still change, as a verdict is never stored.
const (
	Unseen   Outcome = "unseen"   // no bundle of the commit has come
	Applying Outcome = "applying" // workers are at it
	Blocked  Outcome = "blocked"  // all that is left is paused, quarantined or held
	Failed   Outcome = "failed"   // all has settled, and something is dead or unreadable
	Applied  Outcome = "applied"
)

// A verdict lists no more steps, or warnings, than this.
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
	// Warnings lists the first of WarningsTotal notes of the steps that it touched, such as
	// fields that a server has dropped. They do not change the outcome.
	Warnings      []Warning `json:"warnings"`
	WarningsTotal int       `json:"warningsTotal"`
	// Holds has the deletions among those that wait for approval, by the commit to approve.
	Holds []Held `json:"holds"`
	// Applied is when the last step was done, if all are and that is known.
	Applied time.Time `json:"applied,omitzero"`
	// SourceError is why the source's bundle was not accepted.
	SourceError string `json:"sourceError,omitempty"`
	// RolledBackTo is the older commit that an operator has had the fleet go back to.
	RolledBackTo string `json:"rolledBackTo,omitempty"`
	// DryRun says that the fleet only plans.
	DryRun bool `json:"dryRun"`
}

// Warning is one note of one step.
type Warning struct {
	Target string `json:"target"`
	// Integration has the instance, if there is one.
	Integration string `json:"integration"`
	Text        string `json:"text"`
}

// Settled reports whether waiting is pointless unless a person acts, or a cluster comes back.
func (v *Verdict) Settled() bool { return v.Outcome != Unseen && v.Outcome != Applying }

// Verdict judges a commit, which may be abbreviated. With its time, it is also
// found if a newer bundle overtook it unseen.
func (f *Fleet) Verdict(ctx context.Context, commit string, committed time.Time) (*Verdict, error) {
	v := &Verdict{Commit: commit, Outcome: Unseen, Behind: []Step{}, Warnings: []Warning{}, Holds: []Held{}, Problems: []spec.Problem{}, DryRun: f.queue.Shadow()}
	return v, f.mirror.Read(ctx, func(c *messages.Records) {
		all, refusal := history(c), messages.Refusal{}
		if i := slices.IndexFunc(c.Source.Refused, func(r messages.Refusal) bool { return sameCommit(r.Commit, commit) }); i >= 0 {
			refusal = c.Source.Refused[i]
		}
		bundles := bundlesOf(all, commit, func(b messages.Bundle) bool {
			// At an equal time, the other bundle may be of the commit before.
			return refusal.Commit != "" && b.Number > refusal.After || !committed.IsZero() && b.Time.After(committed)
		})
		switch {
		case len(bundles) > 0:
			v.judge(c, all, bundles)
		case refusal.Commit != "":
			v.Outcome, v.SourceError = Failed, refusal.Error
		default:
			v.SourceError = c.Source.Error
		}
	})
}

func sameCommit(full, given string) bool {
	return full == given || len(given) >= 4 && strings.HasPrefix(full, strings.ToLower(given))
}

// history lists the bundles that are remembered, oldest first.
func history(c *messages.Records) []messages.Bundle {
	all := slices.DeleteFunc(slices.Collect(maps.Values(c.Past)), func(b messages.Bundle) bool { return b.Number >= c.Bundle.Number })
	all = append(all, c.Bundle)
	slices.SortFunc(all, func(a, b messages.Bundle) int { return cmp.Compare(a.Number, b.Number) })
	return all
}

// bundlesOf returns the run of bundles that brought a commit's changes: its own,
// or else the first that overtook it.
func bundlesOf(all []messages.Bundle, commit string, overtook func(messages.Bundle) bool) []messages.Bundle {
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
		if first = slices.IndexFunc(all, overtook); first < 0 {
			return nil
		}
		last = first
	}
	return untilStored(all, first, last)
}

// untilStored extends a run of bundles: what a producer did not live to store came with the next.
func untilStored(all []messages.Bundle, first, last int) []messages.Bundle {
	for !all[last].Stored && last < len(all)-1 {
		last++
	}
	return all[first : last+1]
}

// mended gives, for each file that a bundle could not read, the first later bundle
// that could. What the commit changed in the file came with that one.
func mended(all []messages.Bundle, broken messages.Bundle) map[string]uint64 {
	numbers := map[string]uint64{}
	for _, problem := range broken.Problems {
		if i := slices.IndexFunc(all, func(b messages.Bundle) bool { return b.Number > broken.Number && !unreadable(b, problem.File) }); i >= 0 {
			numbers[problem.File] = all[i].Number
		}
	}
	return numbers
}

func unreadable(b messages.Bundle, file string) bool {
	return slices.ContainsFunc(b.Problems, func(p spec.Problem) bool { return p.File == file })
}

func (v *Verdict) judge(c *messages.Records, all, bundles []messages.Bundle) {
	first, last := bundles[0], bundles[len(bundles)-1]
	if sameCommit(first.Commit, v.Commit) {
		v.Commit = first.Commit
	}
	if last.Commit != v.Commit {
		v.Via = last.Commit
	}
	if !c.Bundle.Time.IsZero() && c.Bundle.Time.Before(last.Time) {
		v.Outcome, v.RolledBackTo = Failed, c.Bundle.Commit
		return
	}
	for _, problem := range c.Bundle.Problems {
		if unreadable(last, problem.File) {
			v.Problems = append(v.Problems, problem)
		}
	}

	moving, failed := !last.Stored, len(v.Problems) > 0
	var behind, noted []step
	late := mended(all, last)
	landed, dated := last.Accepted, true
	for _, s := range c.Specs {
		if !slices.ContainsFunc(s.Parts, func(p spec.Part) bool { return p.Since.Number >= first.Number }) {
			continue
		}
		touched, before := false, len(behind)
		for found := range stepsOf(c, s) {
			phase, needed := found.phase(), found.part.ChangedBy(first.Number, last.Number)
			for file, number := range late {
				if s.Cluster != nil && s.Cluster.File == file || slices.Contains(found.part.Files(), file) {
					needed = max(needed, found.part.ChangedBy(number, number))
				}
			}
			if needed > 0 && found.state != nil && len(found.state.Notes) > 0 {
				noted = append(noted, found)
			}
			if touched = touched || needed > 0; found.applied < needed {
				behind, v.Holds = append(behind, found), addHold(v.Holds, found.hold())
				failed = failed || phase == messages.Dead
				moving = moving || phase == messages.Waiting && !found.held || phase == messages.Pending || phase == messages.Retrying
			} else if needed > 0 {
				at, known := c.States[s.Target].Steps[found.part.Step()].Landed(needed)
				if dated = dated && known; at.After(landed) {
					landed = at
				}
			}
		}
		if touched {
			v.Targets++
			if len(behind) == before {
				v.Done++
			}
		}
	}
	if len(bundles) == 1 && len(behind)+len(late) == 0 && last.Stored {
		// A part that has changed often since takes it that every old bundle changed it.
		v.Targets, v.Done = last.Changed, last.Changed
	}
	switch {
	case moving:
		v.Outcome = Applying
	case failed:
		v.Outcome = Failed
	case len(behind) > 0:
		v.Outcome = Blocked
	default:
		if v.Outcome = Applied; dated {
			v.Applied = landed
		}
	}

	v.addWarnings(noted)
	slices.SortStableFunc(behind, func(a, b step) int {
		return cmp.Or(slices.Index(Phases, b.phase())-slices.Index(Phases, a.phase()), a.target.Compare(b.target))
	})
	v.BehindTotal = len(behind)
	for _, s := range behind[:min(len(behind), mostBehind)] {
		v.Behind = append(v.Behind, s.describe())
	}
}

func (v *Verdict) addWarnings(noted []step) {
	slices.SortStableFunc(noted, func(a, b step) int { return a.target.Compare(b.target) })
	for _, s := range noted {
		for _, note := range s.state.Notes {
			if v.WarningsTotal++; v.WarningsTotal <= mostBehind {
				v.Warnings = append(v.Warnings, Warning{Target: s.target.String(), Integration: s.part.Step(), Text: note})
			}
		}
	}
}
