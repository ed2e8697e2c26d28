package external

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/core/fault"
)

// A plan must fail on what the worker would, with no dry-run Job to find it.
func TestWhatNoJobCouldRunIsInvalid(t *testing.T) {
	r := newRig(t)
	tr := r.trial(t, namespace(t, "shop", kms("Upper_Case"), kms("a.b"), kms("twice"), kms("twice"), "provider: kms, identifier: keys, defaults: /keys.yml"))
	tr.site.Write("resources/keys.yml", "switch: {on: 1, other: 2}")
	tr.Load()
	for id, want := range map[string]string{
		"Upper_Case": "the identifier is part of a Job's name, and may have only lower-case letters, digits and '-'$",
		"a.b":        "the identifier is part of a Job's name",
		"twice":      "^aws/acct/kms/twice is declared twice, in /namespace-0.json, and",
		"keys":       `switch: keys of different types .* or null$`,
	} {
		tr.DryRun = true
		err := tr.Run(keyOf("kms", id).target()).Err
		assert.Regexp(t, want, err)
		assert.True(t, fault.Is(err, fault.Permanent), "%v", err)
	}

	// Neither is hashed, so the first to go without would be a drift run, and the next a Destroy.
	for _, field := range []string{"tf_state_bucket", "tf_state_region"} {
		lacking := *r
		lacking.Settings = maps.Clone(r.Settings)
		delete(lacking.Settings, field)
		tr := lacking.trial(t, namespace(t, "shop", kms("a")))
		assert.ErrorContains(t, tr.pass().Err, "must have tf_state_bucket and tf_state_region")
		assert.Zero(t, tr.jobsStarted())
	}
}
