package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Status is the fleet at a glance.
type Status struct {
	DryRun bool `json:"dryRun"`
	// Bundle is the newest that was accepted; null if there is none.
	Bundle *spec.Origin `json:"bundle"`
	// SourceError is why the source's bundle is not that one.
	SourceError string         `json:"sourceError,omitempty"`
	Problems    []spec.Problem `json:"problems"`
	// Leader is the producer that leads, if one does.
	Leader string `json:"leader"`
	Tally
	// OldestItemSeconds is by lane.
	OldestItemSeconds map[messages.Lane]float64 `json:"oldestItemSeconds"`

	Clusters []Cluster         `json:"clusters"`
	Workers  []messages.Worker `json:"workers"`
	Pauses   messages.Pauses   `json:"pauses"`
	// Holds has the commits that are over the deletion budget, oldest first.
	Holds  []Held         `json:"holds"`
	Budget *budget.Limits `json:"budget,omitempty"`
	// RepoURL is app-interface's.
	RepoURL string `json:"repoUrl,omitempty"`
}

// Tally counts what is in a cluster, or in all of them.
type Tally struct {
	Targets int `json:"targets"`
	// Steps counts steps by phase. Discarded dead letters are in none.
	Steps     map[messages.Phase]int `json:"steps"`
	Discarded int                    `json:"discarded"`
	// Noted counts the steps that have a warning.
	Noted int `json:"noted"`
	// Planned counts the writes that a dry run would have made.
	Planned int `json:"planned"`
	// HeldDeletions counts those that wait for approval.
	HeldDeletions int `json:"heldDeletions"`
	// Backlog counts queued and running items by lane.
	Backlog map[messages.Lane]int `json:"backlog"`
}

// Cluster is one cluster at a glance.
type Cluster struct {
	Name     string `json:"name"`
	Internal bool   `json:"internal"`
	// Spanning marks what is no cluster, but a kind of target that has none.
	Spanning bool `json:"spanning,omitempty"`
	// Quarantine is why it cannot be reached; empty if it can.
	Quarantine string `json:"quarantine,omitempty"`
	Tally
	// WantedSlots is how many slots its backlog could use now.
	WantedSlots int `json:"wantedSlots"`

	// Integrations is for metrics.
	Integrations map[string]*Integration `json:"-"`
}

// Integration counts what one integration has on one cluster.
type Integration struct {
	DeadLetters int
	Objects     map[string]plan.Count
}

func newTally() Tally {
	t := Tally{Steps: map[messages.Phase]int{}, Backlog: map[messages.Lane]int{messages.High: 0, messages.Low: 0}}
	for _, phase := range Phases {
		t.Steps[phase] = 0
	}
	return t
}

// Phases lists every phase.
var Phases = []messages.Phase{messages.Done, messages.Pending, messages.Waiting, messages.Retrying, messages.Parked, Paused, messages.Dead}

func (t *Tally) add(s step) {
	state := cmp.Or(s.state, &messages.Step{})
	if state.Discarded {
		t.Discarded++
	} else {
		t.Steps[s.phase()]++
	}
	t.Noted += min(1, len(state.Notes))
	t.Planned += len(state.Planned)
	if state.Hold != nil {
		t.HeldDeletions += state.Hold.Count
	}
}

// Status describes the fleet.
func (f *Fleet) Status(ctx context.Context) (*Status, error) {
	backlog, err := f.queue.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	status := &Status{DryRun: f.queue.Shadow(), Tally: newTally(), Clusters: []Cluster{}, Holds: []Held{}, Workers: []messages.Worker{}, OldestItemSeconds: map[messages.Lane]float64{messages.High: 0, messages.Low: 0}}
	for lane, queued := range backlog.Oldest {
		status.OldestItemSeconds[lane] = max(0, now.Sub(queued).Round(time.Millisecond).Seconds())
	}
	err = f.mirror.Read(ctx, func(c *messages.Records) {
		if c.Bundle.Number > 0 {
			status.Bundle = new(c.Bundle.Origin)
		}
		if c.Leader.Alive(now) {
			status.Leader = c.Leader.ID
		}
		status.SourceError, status.Budget, status.RepoURL = c.Source.Error, c.Bundle.Budget, c.Bundle.RepoURL
		status.Problems, status.Pauses = append([]spec.Problem{}, c.Bundle.Problems...), append(messages.Pauses{}, c.Pauses...)
		for _, key := range slices.Sorted(maps.Keys(c.Workers)) {
			if c.Workers[key].Alive(now) {
				status.Workers = append(status.Workers, c.Workers[key])
			}
		}
		status.count(c, backlog)
	})
	return status, err
}

func (status *Status) count(c *messages.Records, backlog messages.Backlog) {
	clusters := map[messages.Shard]*Cluster{}
	for _, shard := range c.Shards {
		high, low := backlog.Items(shard.Shard, messages.High), backlog.Items(shard.Shard, messages.Low)
		cluster := &Cluster{Name: shard.String(), Internal: shard.Internal, Spanning: shard.Cluster == "", Tally: newTally(), Integrations: map[string]*Integration{}}
		cluster.Backlog = map[messages.Lane]int{messages.High: high, messages.Low: low}
		// Resyncs may take only half of a worker's slots, so they count double.
		cluster.WantedSlots = min(high, shard.HighCap) + 2*min(low, shard.LowCap)
		clusters[shard.Shard] = cluster
		status.Backlog[messages.High] += high
		status.Backlog[messages.Low] += low
	}
	for target, s := range c.Specs {
		cluster := clusters[messages.ShardOf(target)]
		if cluster == nil {
			continue // Its bundle was accepted between the two reads.
		}
		status.Targets++
		cluster.Targets++
		for found := range stepsOf(c, s) {
			status.add(found)
			status.Holds = addHold(status.Holds, found.hold())
			cluster.addStep(found, c.States[target])
		}
	}
	for _, cluster := range clusters {
		status.Clusters = append(status.Clusters, *cluster)
	}
	slices.SortFunc(status.Clusters, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

func (c *Cluster) addStep(s step, state *messages.State) {
	c.add(s)
	integration := c.Integrations[s.part.Integration]
	if integration == nil {
		integration = &Integration{Objects: map[string]plan.Count{}}
		c.Integrations[s.part.Integration] = integration
	}
	if s.deadLetter() {
		integration.DeadLetters++
	}
	// A step can also be parked for another cluster, from which it copies a token.
	if s.state != nil && s.state.Phase == messages.Parked {
		if why, own := kube.WhyUnreachable(s.state.Reason, c.Name); own {
			c.Quarantine = max(c.Quarantine, why)
		}
	}
	if state != nil && state.Steps[s.part.Step()] != nil {
		for kind, count := range state.Steps[s.part.Step()].Counts {
			sum := integration.Objects[kind]
			integration.Objects[kind] = plan.Count{Wanted: sum.Wanted + count.Wanted, Present: sum.Present + count.Present}
		}
	}
}
