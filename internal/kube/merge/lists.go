package merge

import (
	"reflect"
	"slices"

	"qfleet/internal/base/diff"
)

func (m *merger) list(p place, live, want []any, previous any) any {
	earlier, _ := previous.([]any)
	keys, keyed := p.listKeys()
	if !keyed {
		p.exact = true
		return m.exactList(p.comparedWith(want, previous), live, want)
	}
	start := len(m.differences)
	merged := m.keyedList(p, keys, live, want, earlier)
	if found := m.differences[start:]; m.garbled(p, want, earlier, found) {
		for i := range found {
			if found[i].Cause == Drift {
				found[i].Cause = Leftover
			}
		}
		return live
	}
	return merged
}

// garbled reports whether a list is as a strategic merge patch has left it. That takes
// two items for one if they share its merge key, as TCP and UDP on one port do.
func (m *merger) garbled(p place, want, previous []any, found Differences) bool {
	if m.Reset || m.verified || p.mergeKey == "" || !reflect.DeepEqual(want, previous) {
		return false
	}
	byHand := func(d Difference) bool { return d.Cause == Drift && d.owner.isForeign() }
	return len(listKeys{p.mergeKey}.index(want)) < len(want) && !slices.ContainsFunc(found, byHand)
}

// exactList is for a list that Kubernetes treats as a whole.
func (m *merger) exactList(p place, live, want []any) any {
	start := len(m.differences)
	switch {
	case p.isUnordered() && sameMembers(live, want):
	case len(live) == len(want):
		for i := range want {
			m.value(p.item(i, live[i]), live[i], want[i], nil)
		}
	case len(live) > len(want) && p.owner().isApply():
		m.record(p, m.treatmentOf(p, false)) // A webhook may have appended to what was sent.
	case len(live) > len(want) && p.owner().isController() && !p.access && !p.isCommandLine() && isAmong(want, live):
		m.differ(p, Addition, diff.Replace) // To take it out would start a fight.
		if !m.Reset || !p.changed {
			return live
		}
	case len(live) > len(want):
		m.differ(p, Drift, diff.Remove)
	default:
		m.differ(p, Drift, diff.Replace)
	}
	// What operators have put into items cannot be taken out one by one.
	found := m.differences[start:].Of(Drift, Leftover)
	m.differences = append(m.differences[:start], found...)
	if len(found.Of(Drift)) > 0 || m.Reset && (p.changed || len(found) > 0) {
		return withoutNulls(want)
	}
	return live
}

// isAmong reports whether live has the wanted items, in their order.
func isAmong(want, live []any) bool {
	for _, item := range live {
		if len(want) > 0 && contains(item, want[0]) {
			want = want[1:]
		}
	}
	return len(want) == 0
}

func sameMembers(a, b []any) bool {
	counts := map[string]int{}
	for _, item := range a {
		counts[spell(item)]++
	}
	for _, item := range b {
		counts[spell(item)]--
		if counts[spell(item)] < 0 {
			return false
		}
	}
	return len(a) == len(b)
}

// slot is an item of a merged keyed list. An index is -1 where that list lacks the item.
type slot struct {
	want, live int
	// treatment is that of an item that is not declared.
	treatment treatment
}

// keyedList gives the declared items in their order, and others' items among them.
func (m *merger) keyedList(p place, keys listKeys, live, want, previous []any) []any {
	pairing := pair(p, keys, live, want, previous)
	var gone []slot
	// ahead has others' items, by the declared one that they stand before.
	ahead := make([][]slot, len(want)+1)
	next := len(want)
	for i := len(live) - 1; i >= 0; i-- {
		if pairing.wantOf[i] >= 0 {
			next = pairing.wantOf[i]
			continue
		}
		s := slot{want: -1, live: i, treatment: m.treatmentOfItem(p.item(i, live[i]), pairing, i)}
		if s.treatment.stays {
			ahead[next] = append(ahead[next], s)
		} else {
			gone = append(gone, s)
		}
	}
	var slots []slot
	for i, others := range ahead {
		slices.Reverse(others)
		slots = append(slots, others...)
		if i < len(want) {
			slots = append(slots, slot{want: i, live: pairing.liveOf[i]})
		}
	}

	for _, s := range slices.Backward(gone) {
		m.record(p.item(s.live, live[s.live]), s.treatment)
	}
	if len(keys) > 0 && !pairing.inOrder() {
		m.differences = append(m.differences, Difference{Cause: Drift, Op: diff.Reorder, Path: slices.Clone(p.path)})
	}
	if len(keys) == 0 && len(gone) == 0 && !slices.Contains(pairing.liveOf, -1) {
		slots = inLiveOrder(slots)
	}
	merged := make([]any, len(slots))
	for i, s := range slots {
		switch {
		case s.want < 0:
			m.record(p.item(i, live[s.live]).asBlock(), s.treatment)
			merged[i] = live[s.live]
		case s.live < 0:
			m.differ(p.item(i, want[s.want]), Drift, diff.Add)
			merged[i] = withoutNulls(want[s.want])
		default:
			merged[i] = m.value(p.item(i, live[s.live]), live[s.live], want[s.want], pairing.previousOf[s.live])
		}
	}
	return merged
}

// inLiveOrder is for a set, whose order means nothing.
func inLiveOrder(slots []slot) []slot {
	return slices.SortedFunc(slices.Values(slots), func(a, b slot) int { return a.live - b.live })
}

func (m *merger) treatmentOfItem(p place, pairing *pairing, i int) treatment {
	found := m.treatmentOf(p, pairing.previousOf[i] != nil)
	if found.cause == Addition && pairing.standsIn(i, p.owner().isPerson() && p.kind != "ServiceAccount") {
		return treatment{cause: Drift}
	}
	return found
}
