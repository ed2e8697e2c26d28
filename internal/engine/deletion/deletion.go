// Package deletion is the policy of the deletion budget. It does no I/O.
//
// What a bundle no longer wants is deleted only past these guards, in this order:
//
//  1. The bundle. One that cannot be read, or is older than the last, is refused, and a
//     target or step that leaves the bundle deletes nothing (producer).
//  2. Unreadable files. A broken datafile keeps its last good fragments, and the steps that
//     it may contribute to are marked (bundle/compile).
//  3. The forecast. If the specs alone drop more critical resources than the budget allows,
//     all of the bundle's critical deletions are held before any spec is stored ([HoldsAll]).
//  4. Pauses. A paused step does not start (lifecycle.Policy.Start).
//  5. The integration's own rule. An object is pruned only if it bears the step's stamp or
//     the step takes over, and no other step, namespace or controller may want it (kube/apply).
//     A namespace is deleted only if its file says "delete: true". A saas deploy prunes only
//     once all of its namespaces are ready.
//  6. A whole plan. A step whose plan has an error, or that guard 2 has marked, removes
//     nothing (integrations.Run.Plan).
//  7. Writes first. Removals come last, and only if every other action succeeded
//     (plan.Plan.Perform).
//  8. The budget. Each deletion is charged to a bundle ([ChargedBundle]) and needs a
//     reservation in that bundle's ledger ([Admit]). The rest are held until [Approve].
//     --allow-deletions turns this guard off, and with it guard 3. Labels, groups and expired
//     RoleBindings are removed without a charge.
//  9. The lease. No write is sent unless the worker still has the target's lease
//     (permit.MayWrite), and a Kubernetes delete names the version that was read.
//
// Deleting an object to create it again, for an immutable field or a Job's rerun, is a write
// and no removal: guards 6 to 8 do not apply.
package deletion

import (
	"cmp"
	"slices"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// Request is one deletion that a step wants.
type Request struct {
	budget.Charge
	// Name is KIND/NAME, for people.
	Name string
}

// Admit reserves room in a ledger for as many of a target's deletions as the limits allow,
// and says which are held. Asking again for one that has a reservation costs nothing.
func Admit(ledger *messages.Ledger, limits budget.Limits, target spec.Target, requests []Request) (held []bool, changed bool) {
	held = make([]bool, len(requests))
	for i, request := range requests {
		if ledger.Approved || limits.Of(request.Critical) < 0 {
			continue
		}
		reservations := &ledger.Objects
		if request.Critical {
			reservations = &ledger.Critical
		}
		id := reservationID(target, request.Charge)
		if slices.Contains(*reservations, id) {
			continue
		}
		heldAsAWhole := request.Critical && ledger.Foreseen
		if heldAsAWhole || !limits.Allows(request.Critical, len(*reservations)+1) {
			held[i] = true
			continue
		}
		*reservations = append(*reservations, id)
		changed = true
	}
	return held, changed
}

// reservationID is stored in ledgers, so it must not change.
func reservationID(target spec.Target, charge budget.Charge) string {
	return spec.Sum([]byte(target.String() + " " + charge.ID))[:16]
}

const mostNamed = 10

// HoldOf sums up the requests that Admit has held. It is nil if there are none.
func HoldOf(ledger messages.Ledger, requests []Request, held []bool) *messages.Hold {
	hold := &messages.Hold{Bundle: ledger.Bundle, Commit: ledger.Commit}
	for i, request := range requests {
		if !held[i] {
			continue
		}
		hold.Count++
		hold.Critical = hold.Critical || request.Critical
		if hold.Count <= mostNamed {
			hold.First = append(hold.First, request.Name)
		}
	}
	if hold.Count == 0 {
		return nil
	}
	return hold
}

// Approve lifts a ledger's limits. It covers the changes up to the newest bundle, which the
// operator could see. Approving again does not widen that.
func Approve(ledger *messages.Ledger, by string, newest uint64) {
	ledger.Approved = true
	ledger.By = by
	ledger.Covers = cmp.Or(ledger.Covers, newest)
}
