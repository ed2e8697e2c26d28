package plan

import (
	"context"
	"errors"
	"testing"

	"qfleet/internal/core/permit"

	"github.com/stretchr/testify/assert"
)

func TestPerformCountsOnlyWhatSucceeded(t *testing.T) {
	action := func(verb string, err error) Action {
		return Action{Summary: Summary{Verb: verb, Kind: "Secret"}, Removes: verb == Delete, Do: func(context.Context) error { return err }}
	}
	aside := action(Create, nil)
	aside.Uncounted = true
	for present, actions := range map[int][]Action{
		2: {action(Update, nil), action(Delete, nil), aside},
		4: {action(Create, nil), action(Create, errors.New("refused")), action(Delete, nil)},
	} {
		p := Plan{Actions: actions, Counts: map[string]Count{"Secret": {Wanted: 4, Present: 3}}}
		err := p.Perform(permit.Grant(t.Context(), func() error { return nil }), func(Summary) {})
		assert.Equal(t, present == 4, err != nil)
		assert.Equal(t, map[string]Count{"Secret": {Wanted: 4, Present: present}}, p.Counts)
	}
}
