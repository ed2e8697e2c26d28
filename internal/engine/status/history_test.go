package status

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// addBundle accepts one more. Its clock is an hour behind that of the one before.
func addBundle(v View, commit string, b messages.Bundle) {
	v.Past[fmt.Sprint(v.Bundle.Number)] = v.Bundle
	b.Origin = spec.Origin{Number: v.Bundle.Number + 1, Commit: commit}
	if b.ByAncestry {
		b.Time = noon.Add(-time.Duration(b.Number) * time.Hour)
	}
	b.Stored = true
	v.Bundle = b
}

func TestAGitCommitIsJudgedByTheBundleThatBroughtIt(t *testing.T) {
	v := viewOf()
	check := func(commit string, want Verdict) {
		t.Helper()
		got, err := v.Verdict(commit, noon.AddDate(-1, 0, 0))
		require.NoError(t, err)
		assert.Equal(t, want, Verdict{Outcome: got.Outcome, Via: got.Via, RolledBackTo: got.RolledBackTo, Subject: got.Subject}, commit)
	}
	addBundle(v, "bbbb1111", messages.Bundle{ByAncestry: true, Contains: []string{"aaaa1111"}, Subject: "Second"})
	v.Source.Refused = []messages.Refusal{{Commit: "ffff1111", After: 1, Error: "force-pushed"}}
	addBundle(v, "dddd1111", messages.Bundle{ByAncestry: true, Contains: []string{"cccc1111"}})
	check("aaaa1111", Verdict{Outcome: Applied, Via: "bbbb1111"})
	check("bbbb1111", Verdict{Outcome: Applied, Subject: "Second"})
	check("cccc", Verdict{Outcome: Applied, Via: "dddd1111"})
	check("eeee1111", Verdict{Outcome: Unseen})
	check("ffff1111", Verdict{Outcome: Failed})

	t.Log("a force-push that is accepted drops what it lacks")
	addBundle(v, "ffff1111", messages.Bundle{ByAncestry: true, Rewritten: true, Contains: []string{"cccc1111", "bbbb1111", "aaaa1111"}})
	check("bbbb1111", Verdict{Outcome: Applied, Subject: "Second"})
	check("cccc1111", Verdict{Outcome: Applied, Via: "dddd1111"})
	check("dddd1111", Verdict{Outcome: Failed, RolledBackTo: "ffff1111"})
	check("ffff1111", Verdict{Outcome: Applied})

	t.Log("until a merge brings it back")
	addBundle(v, "99991111", messages.Bundle{ByAncestry: true, Contains: []string{"dddd1111"}})
	check("dddd1111", Verdict{Outcome: Applied, Via: "99991111"})
}

func TestACommitAnswersForItsFilesThatCameUncommitted(t *testing.T) {
	v := viewOf()
	addBundle(v, "aaaa1111", messages.Bundle{})
	addBundle(v, "edit1", messages.Bundle{Uncommitted: true})
	addTarget(v, messages.Step{Phase: messages.Dead})
	addBundle(v, "edit2", messages.Bundle{Uncommitted: true})
	addBundle(v, "bbbb1111", messages.Bundle{})
	for commit, want := range map[string]Outcome{"aaaa1111": Applied, "edit1": Failed, "edit2": Applied, "bbbb1111": Failed} {
		got, err := v.Verdict(commit, time.Time{})
		require.NoError(t, err)
		assert.Equal(t, want, got.Outcome, commit)
	}
}
