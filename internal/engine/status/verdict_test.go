package status

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// viewOf has a stored bundle for each commit, a minute apart.
func viewOf(commits ...string) View {
	records := &messages.Records{Past: map[string]messages.Bundle{}, Specs: map[spec.Target]*spec.Spec{}, States: map[spec.Target]*messages.State{}}
	for i, commit := range commits {
		at := noon.Add(time.Duration(i) * time.Minute)
		records.Bundle = messages.Bundle{Origin: spec.Origin{Number: uint64(i + 1), Commit: commit, Time: at, Accepted: at}, Stored: true}
		records.Past[commit] = records.Bundle
	}
	return View{Records: records, Now: noon}
}

// addTarget adds one whose only step was changed by the newest bundle.
func addTarget(v View, step messages.Step) {
	target := spec.NamespaceTarget("east", fmt.Sprint("ns", len(v.Specs)))
	step.Bundle = v.Bundle.Origin
	step.Entered = noon
	v.Specs[target] = &spec.Spec{Target: target, Parts: []spec.Part{{Integration: "a", Since: v.Bundle.Origin}}}
	v.States[target] = &messages.State{Steps: map[string]*messages.Step{"a": &step}}
}

func TestTheOutcomeOfACommit(t *testing.T) {
	var (
		done     = messages.Step{Phase: messages.Done, Applied: 1}
		drifted  = messages.Step{Phase: messages.Dead, Applied: 1}
		dead     = messages.Step{Phase: messages.Dead}
		retrying = messages.Step{Phase: messages.Retrying}
		parked   = messages.Step{Phase: messages.Parked}
		job      = messages.Step{Phase: messages.Waiting, Code: reason.InProgress}
		gated    = messages.Step{Phase: messages.Waiting, Code: reason.Gated}
	)
	for name, c := range map[string]struct {
		steps    []messages.Step
		unstored bool
		broken   bool
		want     Outcome
	}{
		"all are done":                {steps: []messages.Step{done, done}, want: Applied},
		"one has failed since":        {steps: []messages.Step{drifted}, want: Applied},
		"the producer is at it":       {steps: []messages.Step{done}, unstored: true, want: Applying},
		"one is dead, and one tries":  {steps: []messages.Step{dead, retrying}, want: Applying},
		"one is gated, and one runs":  {steps: []messages.Step{gated, job}, want: Applying},
		"one is dead, and one gated":  {steps: []messages.Step{dead, gated}, want: Failed},
		"a file cannot be read":       {steps: []messages.Step{done}, broken: true, want: Failed},
		"the rest cannot get on":      {steps: []messages.Step{done, gated, parked}, want: Blocked},
		"it changes no target at all": {want: Applied},
	} {
		t.Run(name, func(t *testing.T) {
			v := viewOf("aaaa1111")
			v.Bundle.Stored = !c.unstored
			if c.broken {
				v.Bundle.Problems = []spec.Problem{{File: "/roles/dev.yml"}}
			}
			for _, step := range c.steps {
				addTarget(v, step)
			}

			verdict, err := v.Verdict("aaaa1111", time.Time{})

			require.NoError(t, err)
			assert.Equal(t, c.want, verdict.Outcome)
		})
	}
}

func TestWhichBundleACommitIsJudgedBy(t *testing.T) {
	v := viewOf("aaaa1111", "aaaa2222", "bbbb1111", "bundle-1", "bundle-12")
	v.Source.Refused = []messages.Refusal{{Commit: "bbbb2222", After: 3, Error: "no settings"}, {Commit: "dddd1111", After: 5, Error: "no settings"}}
	for name, c := range map[string]struct {
		given     string
		committed time.Time
		want      Verdict
		ambiguous bool
	}{
		"whole":                        {given: "aaaa1111", want: Verdict{Commit: "aaaa1111", Outcome: Applied}},
		"abbreviated, in capitals":     {given: "AAAA2", want: Verdict{Commit: "aaaa2222", Outcome: Applied}},
		"whole, and another's start":   {given: "bundle-1", want: Verdict{Commit: "bundle-1", Outcome: Applied}},
		"too short":                    {given: "aaa", want: Verdict{Commit: "aaa", Outcome: Unseen}},
		"the start of two":             {given: "aaaa", ambiguous: true},
		"the start of one refused too": {given: "bbbb", ambiguous: true},
		"refused":                      {given: "dddd", want: Verdict{Commit: "dddd1111", Outcome: Failed}},
		"refused, and then mended":     {given: "bbbb2", want: Verdict{Commit: "bbbb2222", Outcome: Applied, Via: "bundle-1"}},
		"unknown":                      {given: "cccc1111", want: Verdict{Commit: "cccc1111", Outcome: Unseen}},
		"overtaken":                    {given: "cccc1111", committed: noon.Add(time.Minute), want: Verdict{Commit: "cccc1111", Outcome: Applied, Via: "bbbb1111"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := v.Verdict(c.given, c.committed)

			if c.ambiguous {
				assert.EqualError(t, err, c.given+" is the start of 2 commits; give more of it")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, Verdict{Commit: got.Commit, Outcome: got.Outcome, Via: got.Via})
		})
	}
}

func TestAVerdictListsTheWorstFirstAndSumsItsHolds(t *testing.T) {
	v := viewOf("aaaa1111")
	held := messages.Step{Phase: messages.Waiting, Code: reason.AwaitingApproval, Hold: &messages.Hold{Bundle: 1, Commit: "aaaa1111", Count: 2}}
	for range mostBehind {
		addTarget(v, held)
	}
	addTarget(v, messages.Step{Phase: messages.Dead})
	addTarget(v, messages.Step{Phase: messages.Done, Applied: 1, Notes: []string{"a field was dropped"}})

	verdict, err := v.Verdict("aaaa1111", time.Time{})

	require.NoError(t, err)
	assert.Equal(t, []int{mostBehind + 2, 1, mostBehind + 1, 1}, []int{verdict.Targets, verdict.Done, verdict.BehindTotal, verdict.WarningsTotal})
	assert.Len(t, verdict.Behind, mostBehind)
	assert.Equal(t, messages.Dead, verdict.Behind[0].Phase)
	assert.Equal(t, []Held{{Commit: "aaaa1111", Deletions: 2 * mostBehind, Steps: mostBehind, bundle: 1}}, verdict.Holds)
}

func TestACommitIsAppliedWhenItsLastStepWas(t *testing.T) {
	doneAt := func(at time.Time) messages.Step {
		return messages.Step{Phase: messages.Done, Applied: 1, Landings: []messages.Landing{{Bundle: 1, At: at.UnixMilli()}}}
	}
	v := viewOf("aaaa1111")
	addTarget(v, doneAt(noon.Add(time.Hour)))
	addTarget(v, doneAt(noon.Add(time.Minute)))
	assert.Equal(t, noon.Add(time.Hour), v.VerdictAt(v.History(), 0).Applied)

	addTarget(v, messages.Step{Phase: messages.Done, Applied: 1})
	assert.Zero(t, v.VerdictAt(v.History(), 0).Applied, "one step has no history")
}

func TestWhatAnApprovalCovers(t *testing.T) {
	v := viewOf("", "aaaa1111", "bbbb1111")
	addTarget(v, messages.Step{Phase: messages.Waiting, Hold: &messages.Hold{Bundle: 2, Commit: "aaaa1111", Count: 3}})
	addTarget(v, messages.Step{Phase: messages.Waiting, Hold: &messages.Hold{Bundle: 77, Commit: "forgotten", Count: 1}})
	for given, want := range map[string]struct {
		bundles   []uint64
		deletions int
	}{
		"aaaa":      {[]uint64{2}, 3},
		"bbbb1111":  {[]uint64{3}, 0},
		"forgotten": {[]uint64{77}, 1},
		"deadbeef":  {},
		"":          {},
	} {
		commit, err := v.Resolve(given)
		require.NoError(t, err)

		held, bundles := v.HeldFor(commit)

		assert.Equal(t, want.bundles, bundles, given)
		assert.Equal(t, want.deletions, held.Deletions, given)
	}
}

func TestACommitWaitsForTheMendOfItsInvalidFile(t *testing.T) {
	retrying := messages.Step{Phase: messages.Retrying}
	for name, c := range map[string]struct {
		later func(View)
		want  Outcome
	}{
		"the mend has landed":      {func(v View) { addTarget(v, messages.Step{Phase: messages.Done, Applied: 2}) }, Applied},
		"the mend is being stored": {func(v View) { v.Bundle.Stored = false }, Applying},
		"the mend is under way":    {func(v View) { addTarget(v, retrying) }, Applying},
		"too many are invalid now": {func(v View) { v.Bundle.MoreProblems = 1 }, Failed},
	} {
		t.Run(name, func(t *testing.T) {
			v := viewOf("aaaa1111", "bbbb2222")
			slipped := v.Past["aaaa1111"]
			slipped.Problems = []spec.Problem{{File: "/users/a.yml"}}
			v.Past["aaaa1111"] = slipped
			delete(v.Past, "bbbb2222")
			c.later(v)

			verdict, err := v.Verdict("aaaa1111", time.Time{})

			require.NoError(t, err)
			assert.Equal(t, c.want, verdict.Outcome)
		})
	}
}
