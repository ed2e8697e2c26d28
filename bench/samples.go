package main

import (
	"math"
	"slices"
	"time"
)

// samples are timings of one thing.
type samples []time.Duration

// percentile is by nearest rank, so it is always a time that was measured.
func (s samples) percentile(p float64) time.Duration {
	rank := int(math.Ceil(p * float64(len(s)) / 100))
	return slices.Sorted(slices.Values(s))[max(rank, 1)-1]
}

func (s samples) median() time.Duration { return s.percentile(50) }
