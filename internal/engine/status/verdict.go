package status

import (
	"cmp"
	"slices"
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
	Blocked  Outcome = "blocked"  // all that is left is paused, unreachable, or waits for a person
	Failed   Outcome = "failed"   // all has settled, and something is dead or unreadable
	Applied  Outcome = "applied"
)

// A verdict lists no more steps, or warnings, than this.
const mostBehind = 100

// Verdict says how far a commit has come.
type Verdict struct {
	Commit  string  `json:"commit"`
	Outcome Outcome `json:"outcome"`
	// Author and Subject are known of a commit that had a bundle of its own, from Git or a clean checkout.
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Via is the later commit whose bundle brought this one's changes.
	Via string `json:"via,omitempty"`
	// Targets counts those that the commit touched, and Done those that are at it or newer.
	Targets int `json:"targets"`
	Done    int `json:"done"`
	// Behind lists the first of BehindTotal steps that are not, worst first.
	Behind      []Step         `json:"behind"`
	BehindTotal int            `json:"behindTotal"`
	Problems    []spec.Problem `json:"problems"`
	// MoreProblems counts those that are not listed.
	MoreProblems int `json:"moreProblems,omitempty"`
	// FileWarnings has the first faults of the newest bundle's files that fail nothing.
	FileWarnings []spec.Problem `json:"fileWarnings,omitempty"`
	// Unreadable lists specs that cannot be read. Nobody can tell whether the commit
	// touched their targets, so it is not applied.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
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

// Verdict judges a commit, which may be abbreviated. With its time, it is also found if a
// newer bundle overtook it unseen. The only error is an *AmbiguousError.
func (v View) Verdict(given string, committed time.Time) (*Verdict, error) {
	history := v.History()
	commit, err := v.Resolve(given)
	if err != nil {
		return nil, err
	}
	verdict := newVerdict(cmp.Or(commit, given))
	refusal, refused := v.refusalOf(commit)
	bundles, _ := history.of(commit)
	if bundles == nil {
		bundles = history.fromFirst(func(b messages.Bundle) bool {
			if b.ByAncestry {
				return false // It would have named the commit.
			}
			if refused && b.Number > refusal.After {
				return true
			}
			// At an equal time, the bundle may be of the commit before.
			return !committed.IsZero() && b.Time.After(committed)
		})
	}
	switch {
	case len(bundles) > 0:
		v.judge(verdict, history, bundles)
	case refused:
		verdict.Outcome = Failed
		verdict.SourceError = refusal.Error
	default:
		verdict.SourceError = v.Source.Error
	}
	return verdict, nil
}

// VerdictAt judges the bundle at an index of the history.
func (v View) VerdictAt(history History, i int) *Verdict {
	verdict := newVerdict(history[i].Commit)
	v.judge(verdict, history, history.untilStored(i, i))
	return verdict
}

func newVerdict(commit string) *Verdict {
	return &Verdict{Commit: commit, Outcome: Unseen, Behind: []Step{}, Warnings: []Warning{}, Holds: []Held{}, Problems: []spec.Problem{}}
}

func (v View) refusalOf(commit string) (_ messages.Refusal, refused bool) {
	for _, refusal := range v.Source.Refused {
		if commit != "" && refusal.Commit == commit {
			return refusal, true
		}
	}
	return messages.Refusal{}, false
}

// judge fills in a verdict from the run of bundles that brought the commit's changes.
func (v View) judge(verdict *Verdict, history, bundles History) {
	last := bundles[len(bundles)-1]
	if last.Commit != verdict.Commit {
		verdict.Via = last.Commit
	} else {
		verdict.Author, verdict.Subject = last.Author, last.Subject
	}
	_, dropped := history.of(verdict.Commit)
	wentBackInTime := !v.Bundle.ByAncestry && !v.Bundle.Time.IsZero() && v.Bundle.Time.Before(last.Time)
	if dropped || wentBackInTime {
		verdict.Outcome = Failed
		verdict.RolledBackTo = v.Bundle.Commit
		return
	}
	for _, problem := range v.Bundle.Problems {
		if hasProblem(last, problem.File) {
			verdict.Problems = append(verdict.Problems, problem)
		}
	}
	if last.Number == v.Bundle.Number {
		verdict.MoreProblems = v.Bundle.MoreProblems
		verdict.FileWarnings = v.Bundle.Warnings
	} else if v.Bundle.MoreProblems > 0 {
		// Its others may be among those that are not listed.
		verdict.MoreProblems = max(0, len(last.Problems)-len(verdict.Problems))
	}
	verdict.Unreadable = Describe(v.UnreadableSpecs())

	change := v.changeOf(history, bundles)
	p := v.progressOf(change, last.Accepted)
	verdict.Targets, verdict.Done = p.targets, p.done
	// A part that has changed often since takes it that every old bundle changed it, so
	// the producer's own count is the better one.
	wholeAndAlone := len(bundles) == 1 && last.Stored && len(change.mended) == 0
	if wholeAndAlone && len(p.behind) == 0 {
		verdict.Targets, verdict.Done = last.Changed, last.Changed
	}
	stored := last.Stored && !change.awaits(v.Bundle)
	verdict.Outcome = outcomeOf(p.behind, stored, len(verdict.Problems)+verdict.MoreProblems+len(verdict.Unreadable) > 0)
	if verdict.Outcome == Applied {
		verdict.Applied = p.appliedAt
	}
	verdict.addWarnings(p.noted)
	verdict.addBehind(p.behind)
}

// outcomeOf says "failed" only once nothing moves, so that one answer has every failure.
func outcomeOf(behind []Entry, stored, unreadable bool) Outcome {
	isDead := func(e Entry) bool { return e.Phase == messages.Dead }
	switch {
	case !stored, slices.ContainsFunc(behind, Entry.Moving):
		return Applying
	case unreadable, slices.ContainsFunc(behind, isDead):
		return Failed
	case len(behind) > 0:
		return Blocked
	}
	return Applied
}

func (v *Verdict) addBehind(behind []Entry) {
	slices.SortStableFunc(behind, func(a, b Entry) int {
		return cmp.Or(Severity(b.Phase)-Severity(a.Phase), a.Target.Compare(b.Target))
	})
	v.BehindTotal = len(behind)
	for i, e := range behind {
		v.Holds = AddHold(v.Holds, e.State.Hold)
		if i < mostBehind {
			v.Behind = append(v.Behind, e.Describe())
		}
	}
}

func (v *Verdict) addWarnings(noted []Entry) {
	slices.SortStableFunc(noted, func(a, b Entry) int { return a.Target.Compare(b.Target) })
	for _, e := range noted {
		for _, note := range e.State.Notes {
			v.WarningsTotal++
			if v.WarningsTotal <= mostBehind {
				v.Warnings = append(v.Warnings, Warning{Target: e.Target.String(), Integration: e.Part.Step(), Text: note})
			}
		}
	}
}
