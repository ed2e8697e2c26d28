package machinepools

import (
	"time"

	"qfleet/integrations"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/core/fault"
)

const (
	// replacementWait is how long a new machine pool is given to get its nodes,
	// as OCM does not say when it has them.
	replacementWait        = "replacement-wait"
	defaultReplacementWait = 15 * time.Minute
)

// capacity keeps a pool from being deleted before those that may replace it have nodes.
type capacity struct {
	step *integrations.Step
	want *wanted
	live map[string]ocm.Pool
	// born is the step's checkpoint: when each pool was last wanted without being there. It is
	// zero for those that were there before the first run, which are taken to have their nodes.
	born map[string]time.Time
}

func newCapacity(step *integrations.Step, want *wanted, live map[string]ocm.Pool) *capacity {
	c := &capacity{step: step, want: want, live: live, born: map[string]time.Time{}}
	// A pool that the checkpoint lacks is new, also if a worker died after creating it.
	known, hasRun := integrations.Recall[map[string]time.Time](step)
	for _, p := range want.Pools {
		born, seen := known[p.ID]
		_, exists := live[p.ID]
		appeared := hasRun && !seen
		if !exists || appeared {
			born = step.Now()
		}
		c.born[p.ID] = born
	}
	step.Remember(c.born)
	return c
}

// await fails with a reason to wait while a wanted pool may lack nodes.
func (c *capacity) await() error {
	wait := c.step.Duration(replacementWait, defaultReplacementWait)
	if wait == 0 {
		return nil
	}
	for _, p := range c.want.Pools {
		least := p.Replicas
		if p.Autoscale != nil {
			least = p.Autoscale.Min
		}
		now, exists := c.live[p.ID]
		ready := c.born[p.ID].Add(wait)
		switch {
		case least == 0:
		case now.Nodes != nil && *now.Nodes < least, c.want.Hosted && !exists:
			return fault.Waitf("waits until pool %s has its nodes", p.ID)
		case now.Nodes == nil && c.step.Now().Before(ready):
			return fault.WaitUntilf(ready, "waits until %s, by when the new pool %s should have its nodes", ready.UTC().Format(time.RFC3339), p.ID)
		}
	}
	return nil
}
