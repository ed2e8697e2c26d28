package fleet

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Commit is a bundle that was accepted, and how far it has come.
type Commit struct {
	spec.Origin
	Outcome Outcome `json:"outcome"`
	Targets int     `json:"targets"`
	Done    int     `json:"done"`
	// Applied is when its last step was done, if that is known.
	Applied time.Time `json:"applied,omitzero"`
	// HeldDeletions counts those that keep it from being applied.
	HeldDeletions int `json:"heldDeletions"`
}

// Commits lists up to limit bundles, newest first, from before the given number if that is not 0.
func (f *Fleet) Commits(ctx context.Context, before uint64, limit int) (Page[Commit], error) {
	page := Page[Commit]{Items: []Commit{}}
	err := f.mirror.Read(ctx, func(c *messages.Records) {
		all := slices.DeleteFunc(history(c), func(b messages.Bundle) bool { return b.Number == 0 })
		page.Total = len(all)
		for i, b := range slices.Backward(all) {
			if before != 0 && b.Number >= before {
				continue
			} else if len(page.Items) == limit {
				page.Next = fmt.Sprint(b.Number + 1)
				return
			}
			v := Verdict{Commit: b.Commit}
			v.judge(c, all, untilStored(all, i, i))
			commit := Commit{Origin: b.Origin, Outcome: v.Outcome, Targets: v.Targets, Done: v.Done, Applied: v.Applied}
			for _, held := range v.Holds {
				commit.HeldDeletions += held.Deletions
			}
			page.Items = append(page.Items, commit)
		}
	})
	return page, err
}

// Summary is a target in one line.
type Summary struct {
	Target string `json:"target"`
	// Phase is the worst of its steps', and Error that step's.
	Phase messages.Phase `json:"phase"`
	Error string         `json:"error,omitempty"`
	Steps int            `json:"steps"`
	// Commit is the last that changed it.
	Commit string    `json:"commit"`
	Ran    time.Time `json:"ran,omitzero"`
}

// TargetQuery picks targets. An empty field does not narrow.
type TargetQuery struct {
	// Search has words, each of which must be in the name.
	Search string
	// Cluster is a name as in Status.
	Cluster string
	// Phases has those of which a step must be in one.
	Phases []messages.Phase
}

// Targets lists, in order of name, up to limit targets that come after the given one.
func (f *Fleet) Targets(ctx context.Context, query TargetQuery, after string, limit int) (Page[Summary], error) {
	page, words := Page[Summary]{Items: []Summary{}}, strings.Fields(strings.ToLower(query.Search))
	err := f.mirror.Read(ctx, func(c *messages.Records) {
		rest := map[string]*spec.Spec{}
		for target, s := range c.Specs {
			name := target.String()
			if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(name), word) }) ||
				query.Cluster != "" && messages.ShardOf(target).String() != query.Cluster || !hasPhase(c, s, query.Phases) {
				continue
			}
			if page.Total++; name > after {
				rest[name] = s
			}
		}
		names := slices.Sorted(maps.Keys(rest))
		if len(names) > limit {
			names, page.Next = names[:limit], names[limit-1]
		}
		for _, name := range names {
			page.Items = append(page.Items, summarise(c, rest[name]))
		}
	})
	return page, err
}

func hasPhase(c *messages.Records, s *spec.Spec, phases []messages.Phase) bool {
	for found := range stepsOf(c, s) {
		if len(phases) == 0 || slices.Contains(phases, found.phase()) {
			return true
		}
	}
	return false
}

func summarise(c *messages.Records, s *spec.Spec) Summary {
	summary, newest := Summary{Target: s.Target.String(), Phase: messages.Done, Steps: len(s.Parts)}, uint64(0)
	for found := range stepsOf(c, s) {
		d := found.describe()
		if slices.Index(Phases, d.Phase) > slices.Index(Phases, summary.Phase) {
			summary.Phase, summary.Error = d.Phase, d.Error
		}
		if found.part.Since.Number > newest {
			newest, summary.Commit = found.part.Since.Number, d.Commit
		}
		if d.Ran.After(summary.Ran) {
			summary.Ran = d.Ran
		}
	}
	return summary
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
			i, index[letter.Cause], causes = len(causes), len(causes), append(causes, Cause{Cause: letter.Cause, Text: letter.CauseText})
		}
		if causes[i].Count++; causes[i].Count <= lettersOfACause {
			causes[i].First = append(causes[i].First, letter)
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return b.Count - a.Count })
	return Page[Cause]{Items: causes[:min(limit, len(causes))], Total: len(causes)}, err
}
