package preview

import (
	"context"
	"regexp"
	"slices"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
)

// wasThereBefore ends what is said of a fault that the base has too.
const wasThereBefore = " [was there before this change]"

func markedOld(text string, before bool) string {
	if before {
		return text + wasThereBefore
	}
	return text
}

var positions = regexp.MustCompile(`:\d+(:\d+)?: |line \d+(, column \d+)?`)

// sameFailure does not mind if lines have moved.
func sameFailure(a, b string) bool {
	return positions.ReplaceAllString(a, "") == positions.ReplaceAllString(b, "")
}

// markOldFailures plans the base's version of each step that fails, to see whether that
// fails in the same way. Around is nil if no action has been tried.
func (v *visit) markOldFailures(ctx context.Context, around *surroundings) {
	if v.base == nil || v.base.Specs[v.target] == nil {
		return
	}
	old := v.base.Specs[v.target]
	run := v.baseLive.NewRun(old)
	for i := range old.Parts {
		part := &old.Parts[i]
		if !v.fails(part) {
			continue
		}
		p, err := run.Plan(ctx, part)
		earlier := fault.Split(err)
		for j, remark := range v.errors {
			isSame := func(err error) bool { return sameFailure(err.Error(), remark.Text) }
			v.errors[j].Before = remark.Before || remark.Integration == part.Step() && slices.ContainsFunc(earlier, isSame)
		}
		for _, t := range v.trials {
			if isRefusedApply(t, part) {
				t.before = refusesAlike(ctx, p.Actions, t, around.outlook(v.target))
			}
		}
	}
}

func (v *visit) fails(part *spec.Part) bool {
	return slices.ContainsFunc(v.errors, func(r Remark) bool { return r.Integration == part.Step() }) ||
		slices.ContainsFunc(v.trials, func(t *trial) bool { return isRefusedApply(t, part) })
}

// isRefusedApply leaves out the other actions, whose trial may be a Job.
func isRefusedApply(t *trial, part *spec.Part) bool {
	return t.err != nil && t.preview.Want != nil && t.part.Step() == part.Step()
}

func refusesAlike(ctx context.Context, actions []plan.Action, t *trial, outlook plan.Outlook) bool {
	outlook.Discreet = t.past.sensitive()
	for _, action := range actions {
		if action.Verb == t.action.Verb && action.Kind == t.action.Kind && action.Name == t.action.Name && action.Preview != nil {
			_, err := action.Preview(ctx, outlook)
			return err != nil && sameFailure(err.Error(), t.err.Error())
		}
	}
	return false
}
