package deletion_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/deletion"
	"qfleet/messages"
)

var (
	web    = spec.NamespaceTarget("east", "web")
	limits = budget.Limits{Objects: 2, Critical: 1}
)

func object(id string) deletion.Request {
	return deletion.Request{Charge: budget.Charge{ID: id}, Name: "Secret/" + id}
}

func critical(id string) deletion.Request {
	return deletion.Request{Charge: budget.Charge{ID: id, Critical: true}, Name: "Namespace/" + id}
}

func TestWhichDeletionsAreHeld(t *testing.T) {
	all := []deletion.Request{object("a"), critical("x"), object("b"), critical("y"), object("c")}
	for name, c := range map[string]struct {
		ledger   messages.Ledger
		limits   budget.Limits
		held     []bool
		reserves int
	}{
		"each kind has its limit": {limits: limits, held: []bool{false, false, false, true, true}, reserves: 3},
		"others have used it up":  {limits: limits, ledger: messages.Ledger{Objects: []string{"1", "2"}}, held: []bool{true, false, true, true, true}, reserves: 1},
		"held as a whole":         {limits: limits, ledger: messages.Ledger{Foreseen: true}, held: []bool{false, true, false, true, true}, reserves: 2},
		"approved":                {limits: limits, ledger: messages.Ledger{Foreseen: true, Approved: true}, held: make([]bool, 5)},
		"no limit":                {limits: budget.Limits{Objects: -1, Critical: -1}, held: make([]bool, 5)},
		"a limit of none":         {held: []bool{true, true, true, true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			before := len(c.ledger.Objects)

			held, changed := deletion.Admit(&c.ledger, c.limits, web, all)
			assert.Equal(t, c.held, held)
			assert.Equal(t, c.reserves > 0, changed)
			assert.Equal(t, c.reserves, len(c.ledger.Objects)+len(c.ledger.Critical)-before)

			held, changed = deletion.Admit(&c.ledger, c.limits, web, all)
			assert.Equal(t, c.held, held, "a retry keeps its reservations")
			assert.False(t, changed)
		})
	}
}

func TestAReservationIsOneTargetsOwn(t *testing.T) {
	var ledger messages.Ledger
	deletion.Admit(&ledger, limits, web, []deletion.Request{critical("x")})

	held, _ := deletion.Admit(&ledger, limits, spec.NamespaceTarget("west", "web"), []deletion.Request{critical("x")})

	assert.Equal(t, []bool{true}, held)
	assert.Equal(t, []string{spec.Sum([]byte("east/web x"))[:16]}, ledger.Critical, "stored ledgers have this form")
}

func TestAHoldCountsAllAndNamesTen(t *testing.T) {
	requests, held := []deletion.Request{critical("admitted")}, []bool{false}
	ledger := messages.Ledger{Bundle: 7, Commit: "c7"}
	assert.Nil(t, deletion.HoldOf(ledger, requests, held))
	for i := range 12 {
		requests = append(requests, object(fmt.Sprint(i)))
		held = append(held, true)
	}

	hold := deletion.HoldOf(ledger, requests, held)

	assert.Equal(t, messages.Hold{Bundle: 7, Commit: "c7", Count: 12, First: hold.First}, *hold)
	assert.Len(t, hold.First, 10)
	assert.Equal(t, "Secret/0", hold.First[0])
}

type ledgers map[uint64]messages.Ledger

func (l ledgers) get(bundle uint64) (messages.Ledger, error) { return l[bundle], nil }

func TestWhichBundleIsCharged(t *testing.T) {
	// Bundles 5, 7 and 9 have changed the step, and 12 is the newest.
	part := &spec.Part{Earlier: []uint64{5, 7}, Since: spec.Origin{Number: 9}}
	for name, c := range map[string]struct {
		charged uint64
		ledgers ledgers
		request deletion.Request
		want    uint64
	}{
		"drift goes to the newest":                {want: 12},
		"a later commit resets nothing":           {charged: 5, want: 5},
		"an approval does not cover what follows": {charged: 5, ledgers: ledgers{5: {Approved: true, Covers: 6}}, want: 7},
		"two approvals":                           {charged: 5, ledgers: ledgers{5: {Approved: true, Covers: 5}, 7: {Approved: true, Covers: 8}}, want: 9},
		"an approval covers what could be seen":   {charged: 5, ledgers: ledgers{5: {Approved: true, Covers: 9}}, want: 5},
		"a later bundle is held as a whole":       {charged: 5, ledgers: ledgers{7: {Foreseen: true}}, request: critical("x"), want: 7},
		"which says nothing of plain objects":     {charged: 5, ledgers: ledgers{7: {Foreseen: true}}, want: 5},
		"nor once it is approved":                 {charged: 5, ledgers: ledgers{7: {Foreseen: true, Approved: true}}, request: critical("x"), want: 5},
		"nor if the step has applied it":          {charged: 9, ledgers: ledgers{7: {Foreseen: true}}, request: critical("x"), want: 9},
	} {
		got, err := deletion.ChargedBundle(part, c.charged, 12, []deletion.Request{c.request}, c.ledgers.get)

		require.NoError(t, err)
		assert.Equal(t, c.want, got, name)
	}
}

func TestALedgerThatCannotBeReadMovesNoCharge(t *testing.T) {
	failure := errors.New("timeout")
	part := &spec.Part{Earlier: []uint64{5}, Since: spec.Origin{Number: 9}}
	failOn9 := func(bundle uint64) (messages.Ledger, error) {
		if bundle == 9 {
			return messages.Ledger{}, failure
		}
		return messages.Ledger{}, nil
	}

	got, err := deletion.ChargedBundle(part, 5, 12, []deletion.Request{critical("x")}, failOn9)

	require.ErrorIs(t, err, failure)
	assert.EqualValues(t, 5, got)
}

func TestApprovingAgainCoversNoMore(t *testing.T) {
	var ledger messages.Ledger
	deletion.Approve(&ledger, "first", 8)
	deletion.Approve(&ledger, "second", 11)

	assert.Equal(t, messages.Ledger{Approved: true, By: "second", Covers: 8}, ledger)
}

func TestWhenABundleIsHeldAsAWhole(t *testing.T) {
	stored, unfinished := messages.Bundle{Stored: true}, messages.Bundle{}
	for name, c := range map[string]struct {
		forecast int
		before   messages.Bundle
		ledger   messages.Ledger
		want     bool
	}{
		"within the budget":          {forecast: 1, before: stored, ledger: messages.Ledger{Foreseen: true}},
		"over it":                    {forecast: 2, before: stored, want: true},
		"the rest of a held bundle":  {forecast: 1, before: unfinished, ledger: messages.Ledger{Foreseen: true}, want: true},
		"the rest of one approved":   {forecast: 1, before: unfinished, ledger: messages.Ledger{Foreseen: true, Approved: true}},
		"nothing after a held one":   {before: unfinished, ledger: messages.Ledger{Foreseen: true}},
		"the rest of a harmless one": {forecast: 1, before: unfinished},
	} {
		got, err := deletion.HoldsAll(c.forecast, limits, c.before, ledgers{0: c.ledger}.get)

		require.NoError(t, err)
		assert.Equal(t, c.want, got, name)
	}
}

func TestTheForecastCountsWhatSpecsNoLongerKeep(t *testing.T) {
	keeping := func(names ...string) *spec.Spec {
		return &spec.Spec{Target: web, Parts: []spec.Part{{Integration: "a", Pieces: []spec.Piece{{Keeps: names}}}}}
	}
	previous := map[spec.Target]*spec.Spec{web: keeping("db", "cache", "queue")}

	assert.Equal(t, 2, deletion.Forecast([]*spec.Spec{keeping("db", "new")}, previous))
	assert.Zero(t, deletion.Forecast([]*spec.Spec{keeping()}, nil))
}

func TestALedgerIsKeptWhileAStepIsChargedToIt(t *testing.T) {
	states := map[spec.Target]*messages.State{web: {Steps: map[string]*messages.Step{"a": {Owed: 3}}}}

	needed := deletion.Needed(messages.PastKept+10, states)

	assert.Equal(t, []bool{true, false, true}, []bool{needed(3), needed(9), needed(10)})
}
