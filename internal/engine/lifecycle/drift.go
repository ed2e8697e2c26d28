package lifecycle

import (
	"hash/fnv"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/messages"
)

// A step is run after a time between these, for what no observed state shows: a changed
// admission webhook, or a destroyed secret.
const (
	shortestTrust = 4 * time.Hour
	longestTrust  = 6 * time.Hour
)

// Check is what a drift check does about one step.
type Check int

// The answers of DriftCheck.
const (
	// Leave does nothing: the step runs when its pause ends.
	Leave Check = iota
	// Enqueue has a worker visit the step.
	Enqueue
	// Compare enqueues the step only if its cluster differs from its observed state.
	Compare
)

// DriftCheck says what a resync does about a step. configHash is the worker's own.
func DriftCheck(target spec.Target, step *messages.Step, paused bool, configHash string, now time.Time) Check {
	switch {
	case paused && step.Paused:
		return Leave
	case paused:
		return Enqueue // Nothing is read for it: the visit only marks it as paused.
	case step.Phase != messages.Done, step.Basis == nil:
		return Enqueue
	case step.Basis.Epoch != configHash, now.Sub(step.Ran) >= trustOf(target):
		return Enqueue
	}
	return Compare
}

// trustOf differs by target, so that those that ran together do not all expire together.
func trustOf(target spec.Target) time.Duration {
	hash := fnv.New64a()
	hash.Write([]byte(target.String()))
	return shortestTrust + time.Duration(hash.Sum64()%uint64(longestTrust-shortestTrust))
}
