package saas

import (
	"time"

	"qfleet/integrations/internal/saas/slo"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/apply"
)

// The types here are stored in specs. The JSON of policy, target and rules, with all that
// they embed, is also hashed into a release's sums. To add a field without omitempty, or to
// rename a tag or reorder fields, makes every deploy start a new release after an upgrade,
// with its Jobs and Slack messages.

// policy is what a saas file says for all of its targets.
type policy struct {
	Name          string                 `json:"name"`
	Timeout       time.Duration          `json:"timeout"`
	ImagePatterns []string               `json:"imagePatterns"`
	CodeToken     *spec.SecretRef        `json:"codeToken,omitempty"`
	ImageToken    *spec.SecretRef        `json:"imageToken,omitempty"`
	State         *queries.StateSettings `json:"state,omitempty"`
}

// member is a target of a saas file, as far as its deploy cares.
type member struct {
	UID       string      `json:"uid"`
	Namespace spec.Target `json:"namespace"`
	source
	Delete bool `json:"delete,omitempty"`
	// Config is the target config as Python's JSON. It is the record under ConfigKey.
	Config    string `json:"config"`
	ConfigKey string `json:"configKey"`
	// Trigger is nil for a commit, which cannot move.
	Trigger *trigger `json:"trigger,omitempty"`
}

func (m member) configHash() string { return spec.Sum([]byte(m.Config))[:16] }

type source struct {
	URL string `json:"url"`
	Ref string `json:"ref"`
}

func (s source) id() string { return s.URL + "@" + s.Ref }

// The triggers that upstream keeps records for, besides configs.
const (
	onCommit = "moving-commits"
	onImages = "images"
	onBuild  = "upstream-jobs"
)

// trigger is what moves a target that follows a branch.
type trigger struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// Job is for onBuild, and HashLength for onImages.
	Job        string `json:"job,omitempty"`
	HashLength int    `json:"hashLength,omitempty"`
}

// branch has the triggers of all of a deploy's targets that follow it, so that they get one commit.
type branch struct {
	source
	Jobs   []job   `json:"jobs,omitempty"`
	Images []image `json:"images,omitempty"`
}

type job struct {
	Instance string         `json:"instance"`
	Name     string         `json:"name"`
	Token    spec.SecretRef `json:"token"`
}

func (j job) id() string { return j.Instance + "/" + j.Name }

type image struct {
	Repository string `json:"repository"`
	HashLength int    `json:"hashLength"`
}

// deploy is the fragment of a deploy's own step.
type deploy struct {
	policy
	Environment string `json:"environment"`
	// Namespaces has, by target, the sum of what is to be deployed there. Any change starts a release.
	Namespaces map[string]string `json:"namespaces"`
	// Terms is the sum of what can stop or mend a release, such as its timeout or imagePatterns.
	// A change restarts a release that has not succeeded, and leaves one that has.
	Terms    string   `json:"terms"`
	Members  []gated  `json:"members"`
	Branches []branch `json:"branches,omitempty"`
	// Channels has the publishers of each channel that it subscribes to. A channel with none fails the deploy.
	Channels map[string][]publisher `json:"channels,omitempty"`
	// Subscribers are the deploys to enqueue when this one succeeds.
	Subscribers []spec.Target `json:"subscribers,omitempty"`
	// Slack is nil if nothing is announced.
	Slack *audience `json:"slack,omitempty"`
	// Skipped says which targets are left out, and why.
	Skipped []string `json:"skipped,omitempty"`
	// UnreadableFile may declare another of its targets or publishers, so no release starts
	// until it is mended. It is empty if there is no such file.
	UnreadableFile string `json:"unsure,omitempty"`
}

// gated is a member with the gates that it must pass.
type gated struct {
	member
	Promotion promotion      `json:"promotion,omitzero"`
	Blocked   []string       `json:"blocked,omitempty"`
	Hotfix    []string       `json:"hotfix,omitempty"`
	SLOs      []slo.Document `json:"slos,omitempty"`
	// Inherited is the sum of its environment's parameters, which Config lacks. With it, a breached SLO stops their change too.
	Inherited string `json:"inherited,omitempty"`
}

// inputs is the sum of all whose change a breached SLO stops.
func (g gated) inputs() string { return short(g.Config, g.Inherited) }

type promotion struct {
	Auto        bool     `json:"auto,omitempty"`
	FollowsHash bool     `json:"redeployOnPublisherConfigChange,omitempty"`
	Publish     []string `json:"publish,omitempty"`
	Subscribe   []string `json:"subscribe,omitempty"`
	SoakDays    int      `json:"soakDays,omitempty"`
	Schedule    string   `json:"schedule,omitempty"`
	Data        []struct {
		Channel string `json:"channel"`
		Data    []struct {
			Type string `json:"type"`
			Hash string `json:"target_config_hash"`
		} `json:"data"`
	} `json:"promotion_data,omitempty"`
}

func (p promotion) soakTime() time.Duration { return time.Duration(p.SoakDays) * day }

const parentConfig = "parent_saas_config"

// parentHash returns the publisher's config hash that promotion_data names for a channel.
func (p promotion) parentHash(channel string) (hash string, named bool) {
	for _, entry := range p.Data {
		for _, data := range entry.Data {
			if entry.Channel == channel && data.Type == parentConfig {
				hash, named = data.Hash, true
			}
		}
	}
	return hash, named
}

type publisher struct {
	UID       string      `json:"uid"`
	Deploy    spec.Target `json:"deploy"`
	Namespace spec.Target `json:"namespace"`
	source
	CodeToken *spec.SecretRef `json:"codeToken,omitempty"`
}

// placement is the fragment of a saas file's step on a namespace.
type placement struct {
	policy
	Deploy   spec.Target `json:"deploy"`
	Targets  []target    `json:"targets"`
	Branches []branch    `json:"branches,omitempty"`
	Rules    rules       `json:"rules"`
	// Sum covers Targets, Rules and Disabled. The step waits for a release that has this sum for its namespace.
	Sum string `json:"sum"`
	// Terms is deploy.Terms. The step also waits for a release that is valid under it.
	Terms string `json:"terms"`

	Validate bool `json:"validate,omitempty"`
	JobLogs  bool `json:"jobLogs,omitempty"`
	// BlockedImages are patterns that the environment forbids.
	BlockedImages []string `json:"blockedImages,omitempty"`
	// Disabled says that a disabled target has objects here. They cannot be told from unwanted ones, so nothing is pruned.
	Disabled bool `json:"disabled,omitempty"`
	// SharesCluster says that the file has another namespace on this cluster. Its cluster-scoped objects are then not pruned.
	SharesCluster bool `json:"sharesCluster,omitempty"`
}

// rules say how a saas file's objects are made and applied.
type rules struct {
	Types        []apply.Type `json:"types"`
	Admin        bool         `json:"admin,omitempty"`
	TakeOver     bool         `json:"takeOver,omitempty"`
	RerunJobs    bool         `json:"rerunJobs,omitempty"`
	ChannelInTag bool         `json:"channelInTag,omitempty"`
}

// target is a member with what it takes to render it.
type target struct {
	member
	Template   string `json:"template"`
	Path       string `json:"path"`
	Provider   string `json:"provider"`
	HashLength int    `json:"hashLength"`
	// Levels are the environment's parameters, the file's, the template's and the target's own.
	Levels []queries.SaasParameters `json:"levels"`
	// Invalid is why it cannot be rendered, which fails its namespace's step for good. Empty means valid.
	Invalid string `json:"invalid,omitempty"`
}
