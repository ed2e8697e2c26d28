package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"qfleet/internal/core/budget"
	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/internal/plan"
	"qfleet/messages"
)

// Status is the fleet at a glance.
type Status struct {
	DryRun bool `json:"dryRun"`
	// Bundle is the newest that was accepted; null if there is none.
	Bundle *Bundle `json:"bundle"`
	// SourceError is why the source's bundle is not that one.
	SourceError string         `json:"sourceError,omitempty"`
	Problems    []spec.Problem `json:"problems"`
	// MoreProblems counts those that are not listed.
	MoreProblems int `json:"moreProblems,omitempty"`
	// FileWarnings has the first faults of files that fail nothing.
	FileWarnings []spec.Problem `json:"fileWarnings,omitempty"`
	// Unreadable lists the stored records that are corrupt, or of a later release.
	Unreadable []status.Unreadable `json:"unreadable,omitempty"`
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
	for _, phase := range status.Phases {
		t.Steps[phase] = 0
	}
	return t
}

func (t *Tally) add(e status.Entry) {
	if e.State.Discarded {
		t.Discarded++
	} else {
		t.Steps[e.Phase]++
	}
	if len(e.State.Notes) > 0 {
		t.Noted++
	}
	t.Planned += len(e.State.Planned)
	if e.State.Hold != nil {
		t.HeldDeletions += e.State.Hold.Count
	}
}

// Status describes the fleet.
func (f *Fleet) Status(ctx context.Context) (*Status, error) {
	backlog, err := f.queue.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	s := &Status{
		DryRun:            f.queue.Shadow(),
		Tally:             newTally(),
		Clusters:          []Cluster{},
		Holds:             []Held{},
		Workers:           []messages.Worker{},
		OldestItemSeconds: map[messages.Lane]float64{messages.High: 0, messages.Low: 0},
	}
	for lane, queued := range backlog.Oldest {
		age := time.Since(queued).Round(time.Millisecond)
		s.OldestItemSeconds[lane] = max(0, age.Seconds())
	}
	err = f.read(ctx, func(v status.View) error {
		s.describe(v)
		s.count(v, backlog)
		return nil
	})
	return s, err
}

func (s *Status) describe(v status.View) {
	if v.Bundle.Number > 0 {
		s.Bundle = new(bundleOf(v.Bundle))
	}
	if v.Leader.Alive(v.Now) {
		s.Leader = v.Leader.ID
	}
	s.SourceError = v.Source.Error
	s.Budget = v.Bundle.Budget
	s.RepoURL = v.Bundle.RepoURL
	s.Problems = append([]spec.Problem{}, v.Bundle.Problems...)
	s.MoreProblems = v.Bundle.MoreProblems
	s.FileWarnings = v.Bundle.Warnings
	s.Unreadable = status.Describe(v.Unreadable())
	s.Pauses = append(messages.Pauses{}, v.Pauses...)
	for _, key := range slices.Sorted(maps.Keys(v.Workers)) {
		if worker := v.Workers[key]; worker.Alive(v.Now) {
			s.Workers = append(s.Workers, worker)
		}
	}
}

func (s *Status) count(v status.View, backlog messages.Backlog) {
	clusters := map[messages.Shard]*Cluster{}
	for _, shard := range v.Shards {
		cluster := newCluster(shard, backlog)
		clusters[shard.Shard] = cluster
		for lane, items := range cluster.Backlog {
			s.Backlog[lane] += items
		}
	}
	for target, stored := range v.Specs {
		cluster := clusters[messages.ShardOf(target)]
		if cluster == nil {
			continue // Its bundle was accepted between the two reads.
		}
		s.Targets++
		cluster.Targets++
		for e := range v.Entries(stored) {
			s.add(e)
			s.Holds = status.AddHold(s.Holds, e.State.Hold)
			cluster.addStep(e)
		}
	}
	for _, cluster := range clusters {
		s.Clusters = append(s.Clusters, *cluster)
	}
	slices.SortFunc(s.Clusters, func(a, b Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

func newCluster(shard messages.ShardConfig, backlog messages.Backlog) *Cluster {
	high := backlog.Items(shard.Shard, messages.High)
	low := backlog.Items(shard.Shard, messages.Low)
	cluster := &Cluster{
		Name:     shard.String(),
		Internal: shard.Internal,
		Spanning: shard.Cluster == "",
		Tally:    newTally(),
		// Resyncs may take only half of a worker's slots, so they count double.
		WantedSlots:  min(high, shard.HighCap) + 2*min(low, shard.LowCap),
		Integrations: map[string]*Integration{},
	}
	cluster.Backlog[messages.High] = high
	cluster.Backlog[messages.Low] = low
	return cluster
}

func (c *Cluster) addStep(e status.Entry) {
	c.add(e)
	c.Quarantine = max(c.Quarantine, e.Unreachable(c.Name)) // The same one of several, whatever their order.
	integration := c.Integrations[e.Part.Integration]
	if integration == nil {
		integration = &Integration{Objects: map[string]plan.Count{}}
		c.Integrations[e.Part.Integration] = integration
	}
	if e.DeadLetter() {
		integration.DeadLetters++
	}
	for kind, count := range e.Latest().Counts {
		sum := integration.Objects[kind]
		sum.Wanted += count.Wanted
		sum.Present += count.Present
		integration.Objects[kind] = sum
	}
}
