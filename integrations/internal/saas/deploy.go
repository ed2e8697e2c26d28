package saas

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
)

// release is one revision of a deploy, which its namespaces may roll out.
type release struct {
	ID     string `json:"id"`
	Reason string `json:"reason,omitempty"`
	// Namespaces and Terms are the deploy's, as they were.
	Namespaces map[string]string `json:"namespaces"`
	Terms      string            `json:"terms"`
	Pins       pins              `json:"pins,omitempty"`
	// Inputs has those of the members that have SLOs.
	Inputs []string `json:"inputs,omitempty"`
	// Adopted says that the records show it to be deployed already.
	Adopted bool `json:"adopted,omitempty"`

	Started time.Time `json:"started"`
	// Replays counts those of the deploy, which are replays of its namespaces too.
	Replays int `json:"replays,omitempty"`
	// Prune is set once every namespace is ready.
	Prune bool `json:"prune,omitempty"`
	// Outcome is the one that has been published.
	Outcome outcome `json:"outcome,omitempty"`
}

// stands reports whether the release holds under a deploy's present terms.
func (r *release) stands(terms string) bool { return r.Outcome == success || r.Terms == terms }

// memo is what a deploy's step notes for its next run.
type memo struct {
	Release *release `json:"release,omitempty"`
	// Held says that the next release cannot start yet, and WasHeld that a promotion's gate has ever been closed.
	Held    bool `json:"held,omitempty"`
	WasHeld bool `json:"wasHeld,omitempty"`
	// Polled is when the triggers were last looked at.
	Polled time.Time `json:"polled,omitzero"`
}

// deployer is one look at a deploy.
type deployer struct {
	deploy
	out  *outside
	step *integrations.Step
	now  time.Time
	memo
	plan plan.Plan
}

func planDeploy(ctx context.Context, step *integrations.Step) (plan.Plan, error) {
	piece, err := onlyPiece[deploy](step)
	if err != nil {
		return plan.Plan{}, err
	}
	d := &deployer{deploy: piece.Data, out: newOutside(step, piece.Data.policy), step: step, now: step.Now(), plan: plan.Plan{InOrder: true, Notes: piece.Data.Skipped}}
	if !step.Previewing() {
		d.memo, _ = integrations.Recall[memo](step)
	}
	if len(d.Members) == 0 {
		if d.Release != nil {
			d.Release.Namespaces = nil // Those that come back get a new release.
			d.remember()
		}
		return d.plan, nil
	}
	before := d.Release
	obstacle := d.consider(ctx)
	if d.Release != nil && d.Release == before && d.isReleased() {
		err = d.follow(ctx)
	}
	if fault.Is(obstacle, fault.Waiting) {
		if d.Held = true; d.plan.Ends != nil || d.plan.Then != nil {
			d.plan.Notef("the next deploy waits: %v", obstacle)
		} else {
			d.plan.Ends = obstacle
		}
		obstacle = nil
	} else if obstacle != nil {
		obstacle = fmt.Errorf("%s: %w", piece.File, obstacle)
	}
	if interval := step.Duration(optionPoll, defaultPoll); interval > 0 && (len(d.Branches) > 0 || d.Held) {
		d.plan.Again = cmp.Or(d.Polled, d.now).Add(interval)
	}
	d.remember()
	return d.plan, errors.Join(obstacle, err)
}

func (d *deployer) remember() { d.step.Remember(d.memo) }

// isReleased reports whether the last release is of the deploy as it is declared now.
func (d *deployer) isReleased() bool {
	return d.Release != nil && maps.Equal(d.Release.Namespaces, d.Namespaces) && d.Release.stands(d.Terms)
}

func (d *deployer) members() (all []member) {
	for _, m := range d.Members {
		all = append(all, m.member)
	}
	return all
}

// consider starts a release if one is due and may start. Its error says why one cannot.
func (d *deployer) consider(ctx context.Context) error {
	interval, last := d.step.Duration(optionPoll, defaultPoll), d.Release
	// The looks at a rollout come too quickly to ask Git at each.
	if d.isReleased() && last.Outcome == "" && !d.Held && d.now.Before(d.Polled.Add(interval)) {
		return nil
	}
	// An answer that is older than the last could move a branch back.
	since := time.Now().Add(-min(interval/2, 10*time.Second))
	if d.Polled.After(since) {
		since = d.Polled
	}
	d.Polled, d.Held = d.now, false
	was, err := d.before(ctx)
	if err != nil {
		return err
	}
	pinned, reasons, err := d.out.advance(ctx, d.Branches, was.pins, since)
	if d.Polled = d.step.Now(); err != nil {
		return err
	}
	if d.isReleased() && len(reasons) == 0 {
		last.Pins = pinned
		return nil
	}
	// Upstream records a deploy that it has started, even if a gate then stops it.
	adopted := last == nil && was.current() && len(reasons) == 0 && !d.WasHeld
	if !d.isReleased() && !adopted && (last != nil || len(was.changed) > 0 || len(reasons) == 0) {
		reasons = append([]string{"its configuration has changed"}, reasons...)
	}
	if err := d.checkGates(ctx, pinned, was.changed); err != nil {
		return err
	}
	d.start(&release{Reason: strings.Join(reasons, "; "), Pins: pinned, Adopted: adopted})
	return nil
}

// before says what was last deployed: by the memo if there is one, and else by the records.
func (d *deployer) before(ctx context.Context) (past, error) {
	if d.Release == nil {
		return d.out.recall(ctx, d.members())
	}
	was := past{pins: d.Release.Pins, changed: map[string]bool{}}
	for _, m := range d.Members {
		if len(m.SLOs) > 0 && !slices.Contains(d.Release.Inputs, m.inputs()) {
			was.changed[m.UID] = true
		}
	}
	return was, nil
}

// checkGates stops all of a deploy for the sake of any one member.
func (d *deployer) checkGates(ctx context.Context, pinned pins, changed map[string]bool) error {
	if d.Unsure != "" {
		return fault.Blockedf("%s cannot be read, and may hold one of its namespaces or publishers", d.Unsure)
	}
	for _, m := range d.Members {
		err := d.out.checkGate(ctx, m, d.Channels, pinned.commit(m.source))
		if d.WasHeld = d.WasHeld || fault.Is(err, fault.Waiting); err == nil && changed[m.UID] {
			err = d.out.checkSLOs(ctx, m, pinned.commit(m.source))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *deployer) start(r *release) {
	r.ID, r.Namespaces, r.Terms, r.Started = rand.Text()[:12], d.Namespaces, d.Terms, d.now
	commits := manifest.Live{}
	for _, m := range d.Members {
		if len(m.SLOs) > 0 {
			r.Inputs = append(r.Inputs, m.inputs())
		}
		if !m.Delete {
			commits[m.id()] = r.Pins.commit(m.source)
		}
	}
	d.Release, d.plan.Afresh = r, true
	d.wakeNamespaces()
	if r.Adopted {
		r.Outcome = success
		return
	}
	d.plan.Actions = append(d.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: "start", Kind: "Deploy", Name: d.step.Target.Name, Detail: r.Reason},
		// What starts it is the memo. This is for the log, and for previews.
		Do:      func(context.Context) error { return nil },
		Preview: func(context.Context, plan.Outlook) (plan.Preview, error) { return plan.Preview{After: commits}, nil },
	})
	d.announce("", nil)
	d.plan.Ends = fault.Progressingf("it is starting in %s", words.Count(len(d.Namespaces), "namespace"))
}

func (d *deployer) stepOn(namespace string) plan.Wake {
	target, _ := spec.ParseTarget(namespace) // String has made it.
	return plan.Wake{Target: target, Integration: name, Step: name + "/" + d.Name}
}

func (d *deployer) wakeNamespaces() {
	for namespace := range d.Namespaces {
		d.plan.Followers = append(d.plan.Followers, d.stepOn(namespace))
	}
}
