package merge

import (
	"qfleet/internal/base/diff"
)

// undeclared decides on what the live object has, and the manifest does not.
func (m *merger) undeclared(p place, live, previous any) any {
	if live == nil || p.isDerived() {
		return nil
	}
	p = p.asBlock().comparedWith(nil, previous)
	defaulting := p.defaulting(live)
	wasDeclared := !isEmpty(previous) && (!p.meansUnset(previous) || defaulting == notDefault)
	if previous != nil && isEmpty(previous) {
		// An empty value goes, and so does what a person has filled it with.
		wasDeclared = isEmpty(live)
		p = p.asEmptied()
	}
	if !wasDeclared {
		switch defaulting {
		case chosenByServer:
			return live
		case isDefault:
			return m.defaulted(p, live)
		case notDefault:
		}
	}
	if rest, opened := m.within(p, live, previous, wasDeclared); opened {
		return rest
	}
	// What a controller has since overwritten is its own, such as a renewed certificate.
	overwritten := wasDeclared && p.owner().isController() && !p.owner().inherited && !p.holds(live, previous)
	treatment := m.treatmentOf(p, wasDeclared && (p.exact || !overwritten))
	m.record(p, treatment)
	if treatment.stays {
		return live
	}
	return nil
}

// within goes into a mapping or a keyed list, whose parts may have different owners.
func (m *merger) within(p place, live, previous any, wasDeclared bool) (rest any, opened bool) {
	if isEmpty(live) {
		return nil, false
	}
	p.removed = p.removed || wasDeclared
	switch live := live.(type) {
	case map[string]any:
		earlier, _ := previous.(map[string]any)
		for key, value := range earlier {
			p.edited = p.edited || live[key] == nil && !p.member(key, live).omits(value)
		}
		rest = m.mapping(p, live, nil, earlier)
	case []any:
		keys, keyed := p.listKeys()
		if !keyed {
			return nil, false
		}
		earlier, _ := previous.([]any)
		rest = m.keyedList(p, keys, live, nil, earlier)
	default:
		return nil, false
	}
	if isEmpty(rest) {
		return nil, true
	}
	return rest, true
}

// defaulted leaves a default to be filled in again, if what caused it may be going.
func (m *merger) defaulted(p place, live any) any {
	if m.Reset || p.owner().isForeign() {
		return nil
	}
	return live
}

// treatment is what becomes of something undeclared. Without a cause it is no difference.
type treatment struct {
	cause Cause
	stays bool
}

func (m *merger) record(p place, f treatment) {
	if f.cause != 0 {
		m.differ(p, f.cause, diff.Remove)
	}
}

// treatmentOf judges a value, or an item of a keyed list, that is neither declared nor a known default.
func (m *merger) treatmentOf(p place, wasDeclared bool) treatment {
	owner := m.authorOf(p)
	switch {
	case wasDeclared:
		return treatment{cause: Removed}
	case p.exact && p.changed && (m.previous != nil || owner.role != earlierApply):
		return treatment{cause: Drift}
	case owner.role == thisApply: // A default that is not in the table, or a webhook's doing.
		return treatment{stays: !m.Reset}
	case owner.role == earlierApply && p.exact && !p.changed && !p.access: // Any apply sends such a list whole.
		return treatment{stays: !m.Reset}
	case owner.role == earlierApply:
		return treatment{cause: Leftover, stays: !m.Reset}
	case m.isDrift(p, owner):
		return treatment{cause: Drift}
	case p.removed && !p.entry && (p.edited || !owner.isPerson()):
		return treatment{cause: Removed} // It would keep a removed block alive.
	}
	return treatment{cause: Addition, stays: true}
}

// isDrift says where others may not add.
func (m *merger) isDrift(p place, owner owner) bool {
	switch {
	case p.exact:
		// Operators write their defaults into the items of their own kinds.
		return p.storage == typed || p.access || !owner.isController()
	case p.emptied && (owner.isPerson() || !m.tracked):
		return true
	}
	return p.inEnv && owner.isKubectl()
}

// authorOf is the owner, as far as that shows who has put the value there.
func (m *merger) authorOf(p place) owner {
	found := p.owner()
	switch {
	case found.role == nobody && m.versionMoved && p.mayBeConverted():
		return owner{role: earlierApply}
	case found.role == nobody && p.isStaleAllocation():
		return owner{role: earlierApply}
	case found.role == restorer && m.previous == nil && !p.inMetadata():
		found.role = earlierApply
	case found.role == nobody && !m.tracked && m.previous == nil && m.stamped && m.Reset && !p.inMetadata():
		return owner{role: earlierApply} // Too large for either account.
	case !found.isApply() || m.previous == nil || p.exact:
	case found.inherited, p.inMetadata():
		// An apply owns all of a selector that it has touched, and other integrations write
		// labels under its name. Only last-applied tells what the manifest has put there.
		return owner{}
	}
	return found
}
