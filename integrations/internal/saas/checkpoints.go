package saas

import "time"

// The types here are stored with their steps, and are read by the steps of other
// targets, which may run on a worker of another version. Keep their JSON as it is.

// checkpoint is what a deploy's step stores. It is the state of record: to store a
// release here is what starts it. If it is lost, the trigger records in S3 say what
// was deployed, and a deploy without those runs again.
type checkpoint struct {
	// Release is the latest one that was started. Nil means none, so every namespace waits.
	Release *release `json:"release,omitempty"`
	// NextIsBlocked says that a newer release is due but cannot start, as when a promotion's
	// gate is closed. The deploy then polls, and its waiting namespaces report as blocked.
	NextIsBlocked bool `json:"held,omitempty"`
	// GateWasClosed says that a promotion's gate has been closed at some time. The first
	// release is then rolled out even if the trigger records call it deployed.
	GateWasClosed bool `json:"wasHeld,omitempty"`
	// Polled is when Git and Jenkins were last asked. The next poll is one interval later. Zero is never.
	Polled time.Time `json:"polled,omitzero"`
}

// release is one revision of a deploy, which its namespaces may roll out.
type release struct {
	// ID is random. A namespace whose progress has another ID starts from the beginning.
	ID string `json:"id"`
	// Reason says what triggered it, for the log and for Slack. It is empty if it was adopted.
	Reason string `json:"reason,omitempty"`
	// Namespaces is deploy.Namespaces as of the start. A namespace rolls the release out only
	// if its own sum is here, and any difference from today's sums starts a new release.
	Namespaces map[string]string `json:"namespaces"`
	// Terms is deploy.Terms as of the start. A difference starts a new release unless this one succeeded.
	Terms string `json:"terms"`
	// Pins has the commit of each branch, so that all namespaces get the same. It is empty if all refs are commits.
	Pins pins `json:"pins,omitempty"`
	// Inputs has gated.inputs of each member with SLOs. A member whose sum is missing here
	// has changed, so its SLOs must be met before the next release.
	Inputs []string `json:"inputs,omitempty"`
	// Adopted says that the trigger records showed it to be deployed already. Its namespaces
	// only repair drift: no Job runs, and nothing is announced.
	Adopted bool `json:"adopted,omitempty"`

	// Started is when it was started or last replayed. The deploy's timeout counts from here.
	Started time.Time `json:"started"`
	// Replays counts the replays of the deploy. A namespace that has seen fewer replays itself too.
	Replays int `json:"replays,omitempty"`
	// Prune lets the namespaces delete what is no longer wanted. It is false until all of them are ready.
	Prune bool `json:"prune,omitempty"`
	// Outcome is the one that has been published, so that it is not published twice. It is empty while under way.
	Outcome outcome `json:"outcome,omitempty"`
}

// isValidUnder reports whether the release needs no restart under a deploy's present terms.
func (r *release) isValidUnder(terms string) bool { return r.Outcome == success || r.Terms == terms }

// progress is the checkpoint of a saas file's step on a namespace: how far one release has come.
type progress struct {
	// Release is the ID of the release that all the other fields are about. Empty means none yet.
	Release string `json:"release"`
	// Replays is release.Replays as last seen. While it lags, the deploy ignores this progress.
	Replays int `json:"replays,omitempty"`
	// Since is when the rollout began or was replayed. The readiness timeout counts from here.
	Since time.Time `json:"since"`

	// Digests has the image digest that each target was given, so that a tag which is pushed
	// again does not change the release. A target without one asks the registry.
	Digests map[string]string `json:"digests,omitempty"`
	// Checked has the indexes of the targets whose images have been found. Others are checked before they are applied.
	Checked []int `json:"checked,omitempty"`
	// Drawn has, for a target's index, the ids of its random objects once all are applied. They
	// are then never written again. Without an entry, the next run draws new values.
	Drawn map[int][]string `json:"drawn,omitempty"`
	// Cleared says that the old Jobs which are to run again have been deleted. Until then no Job is created.
	Cleared bool `json:"cleared,omitempty"`
	// Jobs has, by id, those that have been started. They are not created again, even if they vanish.
	Jobs map[string]jobRun `json:"jobs,omitempty"`

	// Applied has the ids of the release's objects once all are applied. From then on the step only
	// waits for them, and leaves what controllers change. It is nil before that, and for an adopted release.
	Applied []string `json:"applied,omitempty"`
	// Updated is when an object was last updated. A status without observedGeneration is not
	// trusted until headStart later. Zero is never.
	Updated time.Time `json:"updated,omitzero"`

	// Ready says that all workloads were ready and all Jobs had succeeded. It is not checked again.
	Ready bool `json:"ready,omitempty"`
	// Pruning says that the last run was free to delete. If the step still waits, it is for an approval or a file.
	Pruning bool `json:"pruning,omitempty"`
	// Finished says that all is applied, ready and pruned. From then on the step only repairs drift.
	Finished bool `json:"finished,omitempty"`

	// Events has up to mostEvents lines about what was written, which the deploy may post to Slack.
	Events []string `json:"events,omitempty"`
	// Unrendered has the uids of the targets that could not be rendered. The deploy publishes no result for them.
	Unrendered []string `json:"unrendered,omitempty"`
}

// jobRun is what has become of a Job in one release. It outlasts the Job. The zero value is a running Job.
type jobRun struct {
	// Ended says that the result has been seen, so the Job is not read again.
	Ended bool `json:"ended,omitempty"`
	// Failure is the Job's own reason, masked. It fails the step until a replay. Empty is no failure.
	Failure string `json:"failure,omitempty"`
	// Logs has the S3 addresses of its logs, for notes and errors. It is empty without publishJobLogs.
	Logs []string `json:"logs,omitempty"`
}
