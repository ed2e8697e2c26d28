package saas

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"qfleet/integrations/internal/saas/slo"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

const (
	day         = 24 * time.Hour
	checkInForm = "2006-01-02 15:04:05.000000-07:00"
)

// result is a promotion record. Upstream refuses one with any other key.
type result struct {
	Success       bool   `json:"success"`
	SucceededOnce bool   `json:"has_succeeded_once"`
	File          string `json:"saas_file"`
	ConfigHash    string `json:"target_config_hash"`
	CheckIn       string `json:"check_in"`
}

func (r result) everSucceeded() bool { return r.Success || r.SucceededOnce }

// soaked is how long ago it was checked in, if it says.
func (r result) soaked(now time.Time) time.Duration {
	since, err := time.Parse(time.RFC3339Nano, strings.Replace(r.CheckIn, " ", "T", 1))
	if err != nil {
		return 0
	}
	return max(0, now.Sub(since))
}

// result is the zero value if there is none, or it cannot be read.
func (o *outside) result(ctx context.Context, channel, uid, commit string) (found result, _ *record, _ error) {
	r, err := o.record(ctx, name, "promotions_v2/"+channel+"/"+uid+"/"+commit)
	if err != nil {
		return found, nil, fmt.Errorf("the channel %s: %w", channel, err)
	}
	if json.Unmarshal([]byte(pythonJSON(r.Value)), &found) != nil {
		found = result{}
	}
	return found, r, nil
}

// planResult publishes how a member's deploy of a commit has ended.
func (o *outside) planResult(ctx context.Context, m gated, commit string, ended outcome) (actions []plan.Action, _ error) {
	succeeded := ended == success
	for _, channel := range appendNew(nil, m.Promotion.Publish...) {
		old, r, err := o.result(ctx, channel, m.UID, commit)
		if err != nil {
			return nil, err
		}
		next := result{
			Success:       succeeded,
			SucceededOnce: succeeded || old.everSucceeded(),
			File:          o.Name,
			ConfigHash:    m.configHash(),
			CheckIn:       o.step.Now().UTC().Format(checkInForm),
		}
		// To deploy a commit again does not restart its soak.
		if succeeded && old.Success && old.CheckIn != "" {
			next.CheckIn = old.CheckIn
		}
		text, _ := json.Marshal(next) // It has only strings and booleans.
		summary := plan.Summary{Kind: "Promotion", Name: channel, Detail: fmt.Sprintf("%s of %.12s in %s", ended, commit, m.Namespace)}
		actions = append(actions, r.write(summary, parseJSON(string(text)))...)
	}
	return actions, nil
}

// checkGate is nil if a member may be deployed at a commit.
func (o *outside) checkGate(ctx context.Context, m gated, channels map[string][]publisher, commit string) error {
	closed := func(format string, args ...any) error {
		return fault.Blockedf("%.12s is not promoted to %s: %s", commit, m.Namespace, fmt.Sprintf(format, args...))
	}
	switch {
	case len(m.Promotion.Subscribe) == 0:
		return nil
	case slices.Contains(m.Blocked, commit):
		return closed("it is in blockedVersions")
	case slices.Contains(m.Hotfix, commit):
		return nil
	}
	var soaked time.Duration
	for _, channel := range m.Promotion.Subscribe {
		if len(channels[channel]) == 0 {
			return fault.Permanentf("nothing publishes to the channel %s", channel)
		}
		var hashes []string
		for _, p := range channels[channel] {
			r, _, err := o.result(ctx, channel, p.UID, commit)
			if err != nil {
				return err
			}
			if !r.everSucceeded() {
				return closed("%s has published no success for %s on the channel %s", p.Deploy, p.Namespace, channel)
			}
			soaked += r.soaked(o.step.Now())
			if r.ConfigHash != "" {
				hashes = appendNew(hashes, r.ConfigHash)
			}
		}
		hash, named := m.Promotion.parentHash(channel)
		if named && len(hashes) > 0 && !slices.Contains(hashes, hash) {
			return closed("promotion_data has the target_config_hash %s for the channel %s, which has %s", hash, channel, strings.Join(hashes, ", "))
		}
	}
	if soaked < m.Promotion.soakTime() {
		return closed("it has soaked for %.1f of %d days", math.Floor(10*soaked.Hours()/24)/10, m.Promotion.SoakDays)
	}
	return nil
}

// checkSLOs is nil if a member's objectives allow a change to a commit.
func (o *outside) checkSLOs(ctx context.Context, m gated, commit string) error {
	if slices.Contains(m.Hotfix, commit) || m.Delete {
		return nil
	}
	breach, err := slo.Breach(ctx, o.step.SecretField, m.SLOs)
	if breach != "" {
		return fault.Blockedf("%s", breach)
	}
	return err
}
